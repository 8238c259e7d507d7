add_library(record_linkage STATIC compare_score.cpp)
target_link_libraries(record_linkage PUBLIC Kernelry::kernelry)
kernelry_add_kernels(record_linkage FILES compare_score.kr WORKGROUP_SIZE 64)

add_executable(compare_score main.cpp)
target_link_libraries(compare_score PRIVATE record_linkage)
