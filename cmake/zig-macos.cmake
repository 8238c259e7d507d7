# The toolchain that builds for Apple silicon on Linux. Zig's Clang carries the system's C headers and libc++.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
# That of macOS 14.
set(CMAKE_SYSTEM_VERSION 23.0.0)
find_program(KERNELRY_ZIG zig REQUIRED)
set(CMAKE_C_COMPILER ${KERNELRY_ZIG} cc -target aarch64-macos.14.0)
set(CMAKE_CXX_COMPILER ${KERNELRY_ZIG} c++ -target aarch64-macos.14.0)
# Unlike Clang, Zig adds debug information and UBSan unless it is told not to.
set(CMAKE_C_FLAGS_INIT "-g0 -fno-sanitize=undefined")
# Where Clang has modules, Apple's math.h reads a part of float.h, and libc++'s guard then hides the rest.
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -fno-cxx-modules")
# GNU's tools do not read Mach-O.
find_program(CMAKE_AR llvm-ar-19 REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib-19 REQUIRED)
find_program(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-19 REQUIRED)
# Zig ignores -bundle, and would link a program.
set(CMAKE_MODULE_LINKER_FLAGS_INIT -shared)
