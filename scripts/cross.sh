# shellcheck shell=bash
# The libraries that a build for another system needs. Set `root` to a folder for them, and `toolchain` to its file.
# shellcheck disable=SC2154

# The headers are unpacked here, since the host's C library lies among those that are installed.
unpack_packages() (
  mkdir -p "$root/lists/partial" "$root/sources"
  cd "$root" || exit
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Label: Debian' |
    sort -u >sources/debian.list
  apt=(apt-get -qq -o Dir::Etc::SourceParts="$root/sources" -o Dir::Etc::SourceList=/dev/null
    -o Dir::State::Lists="$root/lists" -o Dir::Cache="$root" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source glslang spirv-tools spirv-cross
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download libfmt-dev nlohmann-json3-dev libxxhash-dev libhwy-dev \
    libvulkan-dev opencl-c-headers libcli11-dev spirv-headers googletest
  for package in *.deb; do dpkg -x "$package" .; done
)

# build_library NAME SOURCE TARGET OPTION...
build_library() {
  cmake -G Ninja -S "$2" -B "$root/build/$1" --toolchain "$toolchain" -DCMAKE_INSTALL_PREFIX="$root/usr" \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS_NONE="-O0 -DNDEBUG -w" "${@:4}" >/dev/null
  cmake --build "$root/build/$1" --target "$3"
}

# Debian has no build of these for the other systems. They are only tested with, so they are not optimized.
build_libraries() {
  [[ ! -e $root/complete ]] || return 0
  [[ -d $root/usr ]] || unpack_packages
  build_library googletest "$root/usr/src/googletest" install
  build_library glslang "$root"/glslang-*/ install -DENABLE_HLSL=OFF -DENABLE_OPT=OFF -DENABLE_SPVREMAPPER=OFF \
    -DENABLE_GLSLANG_BINARIES=OFF -DENABLE_CTEST=OFF -DBUILD_EXTERNAL=OFF
  # Only the validator is needed, and the optimizer would take three times as long.
  build_library spirv-tools "$root"/spirv-tools-*/ SPIRV-Tools-static -DSPIRV-Headers_SOURCE_DIR="$root/usr" \
    -DSPIRV_SKIP_EXECUTABLES=ON -DSPIRV_WERROR=OFF
  cp "$root/build/spirv-tools/source/libSPIRV-Tools.a" "$root/usr/lib"
  cp -r "$root"/spirv-tools-*/include/spirv-tools "$root/usr/include"
  touch "$root/complete"
}
