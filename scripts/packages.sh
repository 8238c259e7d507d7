# shellcheck shell=bash
# The Debian and Ubuntu packages that the other scripts need, and how they get them.
# shellcheck disable=SC2034

build_packages=(g++ cmake ninja-build libfmt-dev nlohmann-json3-dev libxxhash-dev libhwy-dev
  glslang-dev spirv-tools libvulkan-dev opencl-c-headers llvm-19-dev zlib1g-dev libzstd-dev libstb-dev)
demo_packages=(dataset-fashion-mnist)
# The command and the tests.
tool_packages=(libcli11-dev libgtest-dev libgmock-dev curl pkg-config libspirv-cross-c-shared0)
# OpenCL and Vulkan on the CPU, so that the tests need no GPU.
driver_packages=(ocl-icd-libopencl1 pocl-opencl-icd libvulkan1 mesa-vulkan-drivers vulkan-validationlayers)
# For the train example on several ranks. It builds without them.
mpi_packages=(libopenmpi-dev openmpi-bin)
fuzz_packages=(clang libclang-rt-dev)
lint_packages=(clang-format clang-tidy shellcheck)

# Installs those that are missing. Without apt it lists them all, and leaves the build to say what it lacks.
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Install your system's equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *[ih]i* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing missing packages: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# unpack_debian SUITE FOLDER PACKAGE... unpacks packages of another Debian release, and installs nothing.
unpack_debian() {
  local root=$2
  [[ ! -d $root/usr ]] || return 0
  mkdir -p "$root/lists/partial"
  sed -n "s/^URIs: \(.*\/debian\)$/deb \1 $1 main/p" /etc/apt/sources.list.d/debian.sources >"$root/sources.list"
  local package apt=(apt-get -qq -o Dir::Etc::sourcelist="$root/sources.list" -o Dir::Etc::sourceparts=- -o Dir::Cache="$root"
    -o Dir::State::Lists="$root/lists" -o Dir::State::status=/dev/null -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  (cd "$root" && "${apt[@]}" download "${@:3}")
  for package in "$root"/*.deb; do dpkg -x "$package" "$root"; done
}

# Makes build/hip, with HIP's runtime and compiler, unless the machine has ROCm. They need no AMD card.
# conda-forge's package has no headers, so the tests of our declarations take Debian's.
install_hip() {
  [[ -z ${ROCM_PATH:-} && ! -d /opt/rocm && $(uname -m) == x86_64 ]] && command -v micromamba >/dev/null || return 0
  export ROCM_PATH=$PWD/build/hip
  [[ ! -e $ROCM_PATH/lib/libhiprtc.so ]] || return 0
  echo "Installing into build/hip: hip-runtime-amd"
  micromamba create -q -y -p "$ROCM_PATH" -c conda-forge hip-runtime-amd
  if apt-cache show libamdhip64-dev &>/dev/null; then install_packages libamdhip64-dev; fi
}

# Makes build/lavapipe, with a lavapipe that has cooperative matrices, which Debian 12's lacks.
install_lavapipe() {
  [[ ! -d build/lavapipe && $(uname -m) == x86_64 ]] && command -v micromamba >/dev/null || return 0
  echo "Installing into build/lavapipe: mesa-lavapipe"
  micromamba create -q -y -p "$PWD/build/lavapipe" -c conda-forge 'mesa-lavapipe>=26'
}

# Makes build/dlpack, with a dlpack.h of version 1, which Debian 12 lacks.
install_dlpack() {
  [[ ! -e build/dlpack/include/dlpack && ! -e build/dlpack/tvm_ffi/include/dlpack ]] || return 0
  echo "Installing into build/dlpack: dlpack.h"
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$PWD/build/dlpack" -c conda-forge 'dlpack>=1,<2'
  else
    build/python/bin/pip install --quiet --no-deps --target build/dlpack apache-tvm-ffi
  fi
}

python_packages=(numpy nanobind scikit-build-core pip pytest pytest-xdist hypothesis transformers scipy
  scikit-learn timm pillow ruff mypy)
python_options=(-DKERNELRY_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/python/bin/python")

# Makes build/python, with what the Python package's build, tests and lint need. PyPI's PyTorch is several GB,
# so conda-forge's CPU build comes first.
install_python() {
  local stamp="build/python/has ${python_packages[*]} gguf expecttest"
  [[ ! -e $stamp ]] || return 0
  echo "Installing into build/python: PyTorch ${python_packages[*]}"
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$PWD/build/python" -c conda-forge python=3.12 pytorch-cpu "${python_packages[@]}"
  else
    install_packages python3-dev python3-venv
    python3 -m venv build/python
    build/python/bin/pip install --quiet torch "${python_packages[@]}"
  fi
  # conda-forge has an older gguf, and no expecttest, which PyTorch's samples need.
  build/python/bin/pip install --quiet 'gguf>=0.18' expecttest
  touch "$stamp"
}
