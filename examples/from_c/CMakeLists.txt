add_executable(from_c main.c)
# The shared library brings the C++ runtime with it, so the C compiler alone links this.
target_link_libraries(from_c PRIVATE kernelry_shared)
set_target_properties(from_c PROPERTIES C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
target_compile_options(from_c PRIVATE -pedantic-errors)
