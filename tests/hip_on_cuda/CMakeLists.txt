# This folder of the build serves as ROCM_PATH.
find_package(CUDAToolkit QUIET)
if(TARGET CUDA::nvrtc)
  add_library(hip_on_cuda MODULE library.cpp)
  target_include_directories(hip_on_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(hip_on_cuda PRIVATE CUDA::cuda_driver CUDA::nvrtc)
  set_target_properties(hip_on_cuda PROPERTIES
    OUTPUT_NAME amdhip64 SUFFIX .so.7 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
  file(CREATE_LINK libamdhip64.so.7 ${CMAKE_CURRENT_BINARY_DIR}/lib/libhiprtc.so.7 SYMBOLIC)
endif()
