"""The tree's layers, and that the built-in operators have only what an outsider has."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The lowest first. Folders of one layer may include from each other.
LAYERS = [
    {"core", "platform"},
    {"compiler"},
    {"backends"},
    {"runtime"},
    {"operator"},
    {"engines"},
    {"vendor"},
    {"ops"},
    {"io", "capi"},
]
LEVELS = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}


def sources(*folders):
    suffixes = {".cpp", ".hpp", ".h", ".kr"}
    return [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in suffixes]


def private_includes(path):
    """The files of src that it includes, as their paths from there."""
    names = re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE)
    found = [place.resolve() for name in names for place in (path.parent / name, ROOT / "src" / name)]
    return {
        place.relative_to(ROOT / "src").parts
        for place in found
        if place.is_file() and place.is_relative_to(ROOT / "src")
    }


def test_a_folder_includes_only_from_those_below_it():
    upward = [
        (str(path), parts)
        for path in sources("src")
        for parts in private_includes(path)
        if LEVELS[parts[0]] > LEVELS[path.relative_to(ROOT / "src").parts[0]]
    ]
    assert upward == []


def test_a_family_of_operators_includes_only_its_own_files_and_public_ones():
    families = [folder for folder in (ROOT / "src/ops").iterdir()]
    assert len(families) > 10 and all(folder.is_dir() for folder in families)
    foreign = [
        (str(path), parts)
        for family in families
        for path in sources(family)
        for parts in private_includes(path)
        if parts[:2] != ("ops", family.name)
    ]
    assert foreign == []


def test_public_code_includes_nothing_private():
    public = sources("include", "kernels", "cli", "python", "examples", "bench")
    assert [str(path) for path in public if private_includes(path)] == []


def symbols(*arguments):
    listing = subprocess.run(["nm", "--format=posix", *arguments], capture_output=True, text=True, check=True)
    return {line.split()[0] for line in listing.stdout.splitlines() if "kernelry" in line.split()[0]}


def test_the_operators_call_only_what_the_shared_library_exports():
    import kernelry

    build = Path(kernelry.__file__).parents[2]
    folder, families = build / "src/CMakeFiles/kernelry_objects.dir", (ROOT / "src/ops").iterdir()
    objects = [
        *(folder / "ops").rglob("*.o"),
        *(path for family in families for path in folder.glob(f"Unity/unity_{family.name}_*.o")),
    ]
    if not objects:
        pytest.skip("the package is not in its build folder")
    called = symbols("--undefined-only", *objects) - symbols("--defined-only", *objects)
    assert len(called) > 50
    assert called - symbols("--dynamic", "--defined-only", build / "lib/libkernelry.so") == set()


def test_kernels_have_few_function_like_macros():
    kernels = [path for path in sources("src", "kernels", "include") if path.suffix == ".kr"]
    macros = [name for path in kernels for name in re.findall(r"^#define (\w+)\(", path.read_text(), re.M)]
    assert len(macros) < 10, macros
