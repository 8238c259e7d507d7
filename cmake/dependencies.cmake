# Everything here is private, and either header-only or static, so a binary needs nothing beside it. Only
# LLVM on Windows is a DLL.
find_package(Threads REQUIRED)

# kernelry_need(package path|library variable name...) finds a file, or notes the Debian package that has it.
set(kernelry_missing)
macro(kernelry_need package kind variable)
  cmake_language(CALL find_${kind} ${variable} ${ARGN})
  if(NOT ${variable})
    list(APPEND kernelry_missing ${package})
  endif()
endmacro()

kernelry_need(nlohmann-json3-dev path KERNELRY_JSON_INCLUDE nlohmann/json.hpp)
kernelry_need(libfmt-dev path KERNELRY_FMT_INCLUDE fmt/core.h)
kernelry_need(libhwy-dev path KERNELRY_HIGHWAY_INCLUDE hwy/highway.h)
kernelry_need(libxxhash-dev path KERNELRY_XXHASH_INCLUDE xxhash.h)
# The drivers are loaded at run time, so only the Khronos headers are needed.
kernelry_need(opencl-c-headers path KERNELRY_OPENCL_INCLUDE CL/cl.h)
kernelry_need(libvulkan-dev path KERNELRY_VULKAN_INCLUDE vulkan/vulkan_core.h)
kernelry_need(glslang-dev path KERNELRY_GLSLANG_INCLUDE glslang/Public/ShaderLang.h)
kernelry_need(spirv-tools path KERNELRY_SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h)
if(KERNELRY_BUILD_CLI OR KERNELRY_BUILD_PYTHON)
  kernelry_need(libcli11-dev path KERNELRY_CLI11_INCLUDE CLI/CLI.hpp)
endif()
if(KERNELRY_JIT AND NOT kernelry_can_jit)
  message(FATAL_ERROR "The JIT has not been ported to ${CMAKE_SYSTEM_NAME}: set KERNELRY_JIT=OFF")
elseif(KERNELRY_JIT AND WIN32)
  find_library(KERNELRY_LLVM_LIBRARY NAMES LLVM-C LLVM)
  find_path(KERNELRY_LLVM_INCLUDE llvm-c/LLJIT.h)
  if(NOT KERNELRY_LLVM_LIBRARY OR NOT KERNELRY_LLVM_INCLUDE)
    message(FATAL_ERROR "The JIT needs a DLL of LLVM 19 or later: set KERNELRY_LLVM_LIBRARY and KERNELRY_LLVM_INCLUDE, "
      "or KERNELRY_JIT=OFF")
  endif()
elseif(KERNELRY_JIT)
  # LLVM compiles kernels for the CPU. It refers to zlib and zstd, and jit.cmake takes all three into the library.
  kernelry_need(llvm-19-dev library KERNELRY_LLVM_LIBRARY libLLVMCore.a PATH_SUFFIXES llvm-19/lib llvm19/lib)
  kernelry_need(zlib1g-dev library KERNELRY_ZLIB_LIBRARY libz.a)
  kernelry_need(libzstd-dev library KERNELRY_ZSTD_LIBRARY libzstd.a)
endif()
if(kernelry_missing)
  list(JOIN kernelry_missing " " kernelry_missing)
  message(FATAL_ERROR "Kernelry's build lacks some libraries. On Debian or Ubuntu, run:\n"
    " apt-get install ${kernelry_missing}\nElsewhere, install their equivalents.")
endif()
find_package(nlohmann_json 3.9 REQUIRED)

add_library(kernelry_dependencies INTERFACE)
target_include_directories(kernelry_dependencies SYSTEM INTERFACE
  ${KERNELRY_FMT_INCLUDE} ${KERNELRY_HIGHWAY_INCLUDE} ${KERNELRY_XXHASH_INCLUDE}
  ${KERNELRY_OPENCL_INCLUDE} ${KERNELRY_VULKAN_INCLUDE} ${KERNELRY_GLSLANG_INCLUDE} ${KERNELRY_SPIRV_TOOLS_INCLUDE})
target_link_libraries(kernelry_dependencies INTERFACE
  nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# Debian 12's DLPack is older than 1.0. scripts/packages.sh puts a newer one in build/dlpack, and a pip build takes
# the one that apache-tvm-ffi carries.
find_path(KERNELRY_DLPACK_INCLUDE dlpack/dlpack.h
  HINTS ${PROJECT_SOURCE_DIR}/build/dlpack PATH_SUFFIXES tvm_ffi/include include CMAKE_FIND_ROOT_PATH_BOTH)
set(kernelry_has_dlpack OFF)
if(KERNELRY_DLPACK_INCLUDE)
  file(STRINGS ${KERNELRY_DLPACK_INCLUDE}/dlpack/dlpack.h kernelry_has_dlpack REGEX "^#define DLPACK_MAJOR_VERSION 1")
endif()
if(NOT kernelry_has_dlpack)
  unset(KERNELRY_DLPACK_INCLUDE CACHE)
  set(advice "set KERNELRY_DLPACK_INCLUDE to the folder that holds dlpack/dlpack.h, of version 1.x")
  if(KERNELRY_BUILD_PYTHON)
    message(FATAL_ERROR "The Python package needs DLPack: ${advice}")
  endif()
  message(STATUS "Building without the DLPack functions. To have them, ${advice}")
endif()

# kernelry_use_dlpack(list) gives the header to the list's files that are named for it, or else drops them.
function(kernelry_use_dlpack list)
  set(users ${${list}})
  list(FILTER users INCLUDE REGEX "/dlpack[^/]*$")
  if(kernelry_has_dlpack)
    set_property(SOURCE ${users} APPEND PROPERTY INCLUDE_DIRECTORIES ${KERNELRY_DLPACK_INCLUDE})
  else()
    list(REMOVE_ITEM ${list} ${users})
    set(${list} ${${list}} PARENT_SCOPE)
  endif()
endfunction()

# glslang's archives, in link order. Later versions fold those in the middle into the first two. It needs the
# optimizer only if it was built with it.
set(kernelry_archives)
foreach(name SPIRV glslang MachineIndependent GenericCodeGen OGLCompiler OSDependent SPIRV-Tools-opt SPIRV-Tools)
  find_library(KERNELRY_${name}_LIBRARY lib${name}.a)
  if(KERNELRY_${name}_LIBRARY)
    list(APPEND kernelry_archives ${KERNELRY_${name}_LIBRARY})
  elseif(name MATCHES "^(SPIRV|SPIRV-Tools|glslang)$")
    message(FATAL_ERROR "lib${name}.a is missing: install glslang-dev and spirv-tools")
  endif()
endforeach()
target_link_libraries(kernelry_dependencies INTERFACE ${kernelry_archives})
