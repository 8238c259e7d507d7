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
