cmake_minimum_required(VERSION 3.22)
project(Kernelry VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "A GPU kernel runtime and operator library")

option(KERNELRY_BUILD_CLI "Build the kernelry command" ${PROJECT_IS_TOP_LEVEL})
option(KERNELRY_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(KERNELRY_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Options structs are filled by name, and the fields left out keep their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

include(cmake/dependencies.cmake)
include(cmake/KernelryAddKernels.cmake)
add_subdirectory(src)

if(KERNELRY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
