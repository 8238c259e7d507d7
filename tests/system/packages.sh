#!/usr/bin/env bash
# packages.sh BUILD_FOLDER WAY...
# Builds and runs a project outside the checkout, static and shared, in each way: find_package, pkg-config,
# add_subdirectory or FetchContent. The last two build the library anew, and FetchContent takes the last commit.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
source "$here/expect.sh"
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
cmake --install "$1" --prefix "$away/first" >/dev/null
cd "$away"
mv first moved
cp "$here/user_project/CMakeLists.txt" "$root"/examples/custom_kernel/{main.cpp,saxpy.kr} .
export KERNELRY_DEVICE=cpu

# expect_linked PROGRAM SHARED PATTERN
expect_linked() {
  expect 0 "$3" "$1"
  local found=OFF
  [[ $(ldd "$1") != *libkernelry.so* ]] || found=ON
  expect 0 "^$2$" echo "$found"
}

with_cmake() {
  local commit=
  [[ $1 != FetchContent ]] || commit=$(git -C "$root" rev-parse HEAD)
  for shared in OFF ON; do
    cmake -S . -B "$1" -G Ninja --no-warn-unused-cli -DWAY="$1" -DBUILD_SHARED_LIBS=$shared -DKERNELRY="$root" \
      -DCOMMIT="$commit" -DCMAKE_PREFIX_PATH="$away/moved" >/dev/null
    cmake --build "$1" --target user user_of_library
    expect_linked "$1/user" $shared '12 24 36 48$'
    expect_linked "$1/user_of_library" $shared '12 24 36 48$'
  done
  cp saxpy.kr good.kr
  echo 'kernel broken(' >>saxpy.kr
  expect 1 'saxpy.kr:[0-9]+:' cmake --build "$1" --target user
  cp good.kr saxpy.kr
}

# The flags are meant to be split into words.
# shellcheck disable=SC2046,SC2086
with_pkg_config() {
  PKG_CONFIG_PATH=$(echo "$away"/moved/lib*/pkgconfig)
  export PKG_CONFIG_PATH
  local flags
  flags=$(pkg-config --cflags --libs --static kernelry)
  cc "$root/examples/from_c/main.c" ${flags/-lkernelry/-l:libkernelry.a} -o static
  cc "$root/examples/from_c/main.c" $(pkg-config --cflags --libs kernelry) \
    -Wl,-rpath,"$(pkg-config --variable libdir kernelry)" -o shared
  expect_linked ./static OFF 'sum to 72 and 180$'
  expect_linked ./shared ON 'sum to 72 and 180$'
}

expect 0 'best device is cpu' moved/bin/kernelry devices
# Each exported name must be one that the public headers declare.
nm --dynamic --defined-only --demangle moved/lib*/libkernelry.so |
  sed -E 's/^\S+ \S //; s/\[abi:\w+\]//g; s/[(<].*//; s/::operator\b.*/::operator/; s/.*[: ~]//' | sort -u >exported
expect 0 '^$' comm -23 exported <(grep -rhoE --include='*.h*' '\w+' moved/include | sort -u)

for way in "${@:2}"; do
  if [[ $way == pkg-config ]]; then with_pkg_config; else with_cmake "$way"; fi
done
