include(CMakeFindDependencyMacro)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/KernelryTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KernelryAddKernels.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KernelryAddPlugin.cmake)

if(NOT TARGET Kernelry::kernelry)
  add_library(Kernelry::kernelry INTERFACE IMPORTED)
  # The Python package has only the shared library.
  if(BUILD_SHARED_LIBS OR NOT TARGET Kernelry::static)
    target_link_libraries(Kernelry::kernelry INTERFACE Kernelry::shared)
  else()
    target_link_libraries(Kernelry::kernelry INTERFACE Kernelry::static)
  endif()
endif()
