name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    name: ${{ matrix.script }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, scripts/test-apple, scripts/test-windows, scripts/wheel]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ${{ matrix.script }}
      - uses: actions/upload-artifact@v4
        if: matrix.script == 'scripts/wheel'
        with:
          name: wheel
          path: dist/*.whl

  ports:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    # Neither port has run on its own system.
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: Windows
            runner: windows-latest
            shell: msys2 {0}
            devices: cpu
          # Older versions of Apple's libc++ have no from_chars for floats.
          - name: macOS
            runner: macos-26
            shell: bash
            devices: cpu,vulkan
    defaults:
      run:
        shell: ${{ matrix.shell }}
    steps:
      - run: git config --global core.autocrlf false
        shell: bash
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: KhronosGroup/glslang
          # The version that Debian 12 has.
          ref: 12.0.0
          path: build/glslang
      - uses: msys2/setup-msys2@v2
        if: runner.os == 'Windows'
        with:
          msystem: UCRT64
          install: git
          pacboy: >-
            cli11:p cmake:p fmt:p gcc:p gtest:p highway:p llvm:p ninja:p nlohmann-json:p opencl-headers:p python:p
            spirv-cross:p vulkan-headers:p xxhash:p
      - if: runner.os == 'macOS'
        run: |
          brew install cli11 fmt googletest highway molten-vk ninja nlohmann-json opencl-headers vulkan-headers \
            vulkan-loader xxhash
          echo "CMAKE_PREFIX_PATH=$(brew --prefix opencl-headers)" >>"$GITHUB_ENV"
      - name: Build glslang and SPIRV-Tools as static libraries
        working-directory: build/glslang
        run: |
          python3 update_glslang_sources.py
          cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PWD/../libraries" \
            -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_CXX_FLAGS="-w -include cstdint" -DENABLE_CTEST=OFF \
            -DENABLE_GLSLANG_BINARIES=OFF -DSPIRV_SKIP_EXECUTABLES=ON -DSPIRV_WERROR=OFF
          cmake --build build --target install
      - name: Build
        run: |
          options=(-DCMAKE_PREFIX_PATH="$PWD/build/libraries" -DKERNELRY_BUILD_EXAMPLES=OFF)
          if [[ $RUNNER_OS == Windows ]]; then options+=(-DKERNELRY_LLVM_LIBRARY="$(llvm-config --link-shared --libfiles)"); fi
          cmake --preset release "${options[@]}"
          cmake --build --preset release
      - name: Test
        run: ctest --preset release --parallel 3 --timeout 3600
        env:
          KERNELRY_TEST_DEVICES: ${{ matrix.devices }}
