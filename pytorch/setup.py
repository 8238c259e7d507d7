import tempfile
from pathlib import Path

from setuptools import setup

try:
    from torch.utils.cpp_extension import BuildExtension, CppExtension

    import kernelry
except ModuleNotFoundError as error:
    raise SystemExit(
        f"{error}. Install PyTorch and Kernelry first, and give pip --no-build-isolation."
    ) from None

package = Path(kernelry.__file__).parent
with tempfile.TemporaryDirectory() as folder:
    # PyTorch's headers take most of the time, so they are read once.
    whole = Path(folder, "kernelry_torch.cpp")
    whole.write_text("".join(f'#include "{file.name}"\n' for file in sorted(Path("src").glob("*.cpp"))))
    extension = CppExtension(
        "kernelry_torch._C",
        [str(whole)],
        include_dirs=[str(Path("src").absolute()), str(package / "include")],
        # Importing kernelry has loaded the library, so the module needs no path to it.
        extra_objects=[str(next(package.glob("lib/libkernelry.*")))],
        extra_compile_args=["-std=c++20", "-O2", "-g0", "-fvisibility=hidden", "-w"],
    )
    setup(
        version=kernelry.__version__,
        ext_modules=[extension],
        cmdclass={"build_ext": BuildExtension},
        # What was built for another PyTorch must not be used again.
        options={"build": {"build_base": folder}, "egg_info": {"egg_base": folder}},
    )
