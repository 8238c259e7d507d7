# Everything here is private, and either header-only or static, so a binary needs nothing beside it.
find_package(Threads REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_path(KERNELRY_FMT_INCLUDE fmt/core.h REQUIRED)
find_path(KERNELRY_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_path(KERNELRY_XXHASH_INCLUDE xxhash.h REQUIRED)

add_library(kernelry_dependencies INTERFACE)
target_include_directories(kernelry_dependencies SYSTEM INTERFACE
  ${KERNELRY_FMT_INCLUDE} ${KERNELRY_HIGHWAY_INCLUDE} ${KERNELRY_XXHASH_INCLUDE})
target_link_libraries(kernelry_dependencies INTERFACE
  nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# The drivers are loaded at run time, so only the Khronos headers are needed.
find_path(KERNELRY_OPENCL_INCLUDE CL/cl.h REQUIRED)
find_path(KERNELRY_VULKAN_INCLUDE vulkan/vulkan_core.h REQUIRED)
find_path(KERNELRY_GLSLANG_INCLUDE glslang/Public/ShaderLang.h REQUIRED)
find_path(KERNELRY_SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h REQUIRED)
target_include_directories(kernelry_dependencies SYSTEM INTERFACE
  ${KERNELRY_OPENCL_INCLUDE} ${KERNELRY_VULKAN_INCLUDE} ${KERNELRY_GLSLANG_INCLUDE} ${KERNELRY_SPIRV_TOOLS_INCLUDE})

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

if(NOT KERNELRY_JIT)
  return()
elseif(WIN32)
  message(FATAL_ERROR "The JIT has not been ported to Windows: set KERNELRY_JIT=OFF")
endif()
# LLVM compiles kernels for the CPU. It refers to zlib and zstd, and jit.cmake takes all three into the library.
find_library(KERNELRY_LLVM_LIBRARY libLLVMCore.a PATH_SUFFIXES llvm-19/lib llvm19/lib)
find_library(KERNELRY_ZLIB_LIBRARY libz.a)
find_library(KERNELRY_ZSTD_LIBRARY libzstd.a)
if(NOT KERNELRY_LLVM_LIBRARY OR NOT KERNELRY_ZLIB_LIBRARY OR NOT KERNELRY_ZSTD_LIBRARY)
  message(FATAL_ERROR "LLVM 19's static libraries are missing: install llvm-19-dev, zlib1g-dev and libzstd-dev")
endif()
