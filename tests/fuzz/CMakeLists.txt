# The fuzz preset builds this. Other builds only list its flags, for clang-tidy.
add_executable(kernelry_fuzz EXCLUDE_FROM_ALL
  arrays.cpp cache.cpp main.cpp mutate_tokens.cpp sources.cpp ${PROJECT_SOURCE_DIR}/examples/train/idx.cpp)
target_include_directories(kernelry_fuzz PRIVATE ..)
target_link_libraries(kernelry_fuzz PRIVATE kernelry_objects z)
if(NOT KERNELRY_FUZZ)
  return()
endif()

# Only what the parsers call is compiled. It refers to the other back ends, which are never opened.
get_target_property(sources kernelry_objects SOURCES)
set(needed
  "(core|platform|compiler|runtime|operator)/.*" "io/(elements|file_set|npy|safetensors)" "backends/(cpu/.*|lowering)"
  "engines/(elementwise/)?[^/]*" "ops/expression/.*" embedded_files)
list(JOIN needed "|" needed)
list(FILTER sources INCLUDE REGEX "/src/(${needed})\\.cpp$")
target_link_options(kernelry_fuzz PRIVATE LINKER:--unresolved-symbols=ignore-all)

# Most of a file's time goes to the standard headers, so each folder is one unit.
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} TARGET_DIRECTORY kernelry_objects PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(kernelry_objects PROPERTIES SOURCES "${sources}" UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_target_properties(kernelry_fuzz PROPERTIES UNITY_BUILD ON)
set_target_properties(kernelry_jit PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(kernelry_objects PRIVATE HWY_COMPILE_ONLY_STATIC)

# Tracing comparisons would slow the lexer down, and fixed addresses make a seeded run repeat.
foreach(objects kernelry_objects kernelry_jit)
  target_compile_options(${objects} PUBLIC
    -fsanitize=address,undefined -fno-sanitize-recover=all -fsanitize-coverage=inline-8bit-counters,pc-table)
endforeach()
target_link_options(kernelry_fuzz PRIVATE -fsanitize=address,undefined,fuzzer -no-pie)
