# A user's project, which packages.sh copies out of the checkout with the custom_kernel example's sources.
cmake_minimum_required(VERSION 3.22)
project(UserProject CXX)

set(KERNELRY_BUILD_CLI ON)
if(WAY STREQUAL find_package)
  find_package(Kernelry 0.1 REQUIRED)
elseif(WAY STREQUAL add_subdirectory)
  add_subdirectory(${KERNELRY} kernelry EXCLUDE_FROM_ALL)
else()
  include(FetchContent)
  FetchContent_Declare(kernelry GIT_REPOSITORY file://${KERNELRY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(kernelry)
endif()

add_executable(user main.cpp)
target_link_libraries(user PRIVATE Kernelry::kernelry)
kernelry_add_kernels(user MODULE mylib FILES saxpy.kr CHECK PRECOMPILE spirv)

# The program names nothing in the library that holds its kernel.
add_library(kernels SHARED)
target_link_libraries(kernels PUBLIC Kernelry::kernelry)
kernelry_add_kernels(kernels MODULE mylib FILES saxpy.kr)
add_executable(user_of_library main.cpp)
target_link_options(user_of_library PRIVATE LINKER:--as-needed)
target_link_libraries(user_of_library PRIVATE kernels)
