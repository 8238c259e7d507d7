add_subdirectory(compare_score)
add_subdirectory(custom_kernel)
add_subdirectory(from_c)
add_subdirectory(train)
