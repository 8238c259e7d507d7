add_executable(custom_kernel main.cpp)
target_link_libraries(custom_kernel PRIVATE Kernelry::kernelry)
kernelry_add_kernels(custom_kernel MODULE mylib FILES saxpy.kr)
