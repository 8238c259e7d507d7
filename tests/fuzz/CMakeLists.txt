# The fuzz preset builds this. Other builds only list its flags, for clang-tidy.
add_executable(kernelry_fuzz EXCLUDE_FROM_ALL
  arrays.cpp cache.cpp main.cpp models.cpp mutate_tokens.cpp sources.cpp ../support/linux/system.cpp
  ../support/posix/system.cpp ${PROJECT_SOURCE_DIR}/examples/train/idx.cpp)
target_include_directories(kernelry_fuzz PRIVATE ..)
target_link_libraries(kernelry_fuzz PRIVATE kernelry_objects z)
if(NOT KERNELRY_FUZZ)
  return()
endif()

# Only what the parsers call is compiled. It refers to the other back ends, which are never opened.
get_target_property(sources kernelry_objects SOURCES)
set(needed
  "(core|platform|compiler|runtime|operator)/.*" "io/(elements|file_set|gguf|npy|safetensors|shards)"
  "backends/(cpu/.*|lowering)" "engines/(elementwise/)?[^/]*" "ops/(expression/.*|quantized/formats)" embedded_files)
list(JOIN needed "|" needed)
list(FILTER sources INCLUDE REGEX "/src/(${needed})\\.cpp$")
target_link_options(kernelry_fuzz PRIVATE LINKER:--unresolved-symbols=ignore-all)

set_target_properties(kernelry_objects PROPERTIES SOURCES "${sources}")
kernelry_unite_folders(kernelry_objects "[a-z]+")
set_target_properties(kernelry_fuzz PROPERTIES UNITY_BUILD ON)
target_compile_definitions(kernelry_objects PRIVATE HWY_COMPILE_ONLY_STATIC)

# Tracing comparisons would slow the lexer down, and fixed addresses make a seeded run repeat.
foreach(objects kernelry_objects kernelry_jit)
  target_compile_options(${objects} PUBLIC
    -fsanitize=address,undefined -fno-sanitize-recover=all -fsanitize-coverage=inline-8bit-counters,pc-table)
endforeach()
target_link_options(kernelry_fuzz PRIVATE -fsanitize=address,undefined,fuzzer -no-pie)
