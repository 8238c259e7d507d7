add_subdirectory(custom_kernel)
add_subdirectory(train)
