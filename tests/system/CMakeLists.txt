# Tests that run the built programs as a user would.
set(command $<TARGET_FILE:kernelry_cli>)
set(scratch ${CMAKE_CURRENT_BINARY_DIR})

add_executable(global_tensor global_tensor.cpp)
target_link_libraries(global_tensor PRIVATE kernelry_static)
add_test(NAME global_tensor COMMAND global_tensor)

add_executable(static_host static_host.cpp)
target_link_libraries(static_host PRIVATE kernelry_static)
add_test(NAME static_host COMMAND static_host $<TARGET_FILE:mylib>)
set_tests_properties(static_host PROPERTIES PASS_REGULAR_EXPRESSION "this program, which links the static library")

add_test(NAME plugin_is_loaded COMMAND kernelry_cli --plugin $<TARGET_FILE:mylib> list)
add_test(NAME plugin_runs COMMAND kernelry_cli --plugin $<TARGET_FILE:mylib> selftest mylib.axpy --device cpu --no-speed)
add_test(NAME static_plugin_is_refused COMMAND kernelry_cli --plugin $<TARGET_FILE:links_static> list)
set_tests_properties(plugin_is_loaded PROPERTIES PASS_REGULAR_EXPRESSION "mylib.axpy")
set_tests_properties(plugin_runs PROPERTIES PASS_REGULAR_EXPRESSION "2 of 2 calls agree")
set_tests_properties(static_plugin_is_refused PROPERTIES PASS_REGULAR_EXPRESSION "a registry of its own")

# The others need a shell, or have not been tried there.
if(NOT kernelry_system STREQUAL linux)
  return()
endif()

# NVRTC and hipRTC are slow, so they take a sample. The conformance suite compiles each kernel for OpenCL.
add_test(NAME builtin_kernels_cuda COMMAND ${command} check --builtin --sample --target cuda)
add_test(NAME builtin_kernels_glsl COMMAND ${command} check --builtin --target glsl)
# A kernel that NVRTC never saw has not passed.
set_tests_properties(builtin_kernels_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped cuda: [^\n]*NVRTC is missing")
set_tests_properties(builtin_kernels_cuda builtin_kernels_glsl PROPERTIES FAIL_REGULAR_EXPRESSION "Skipped")
add_test(NAME builtin_kernels_hip COMMAND ${command} check --builtin --sample --target hip)
# Each starts a thread for each processor.
set_tests_properties(builtin_kernels_cuda builtin_kernels_glsl builtin_kernels_hip PROPERTIES PROCESSORS 2)
if(EXISTS $ENV{ROCM_PATH}/lib/libamdhip64.so)
  set_tests_properties(builtin_kernels_hip PROPERTIES FAIL_REGULAR_EXPRESSION "Skipped hip"
    ENVIRONMENT ROCM_PATH=$ENV{ROCM_PATH})
  # Every entry point is found in the real runtime, which then starts. conda-forge's needs its own C++ library.
  file(GLOB own_library $ENV{ROCM_PATH}/lib/libstdc++.so.6)
  add_test(NAME hip_runtime COMMAND ${command} devices)
  set_tests_properties(hip_runtime PROPERTIES PASS_REGULAR_EXPRESSION "hip:0|hipErrorNoDevice"
    ENVIRONMENT "ROCM_PATH=$ENV{ROCM_PATH};LD_PRELOAD=${own_library}")
endif()
add_test(NAME operator_reference
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/reference.sh ${command} ${PROJECT_SOURCE_DIR}/docs/operators.md)
add_test(NAME support_matrix COMMAND ${command} list --markdown)
set_tests_properties(support_matrix PROPERTIES
  PASS_REGULAR_EXPRESSION "## Support.* matmul[^|]*\\|all\\|" FAIL_REGULAR_EXPRESSION "missing on")

if(KERNELRY_BUILD_EXAMPLES)
  add_test(NAME moved_examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/moved_examples.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(moved_examples PROPERTIES PROCESSORS 2 SKIP_RETURN_CODE 77)
  add_test(NAME compare_score
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare_score.sh ${command} $<TARGET_FILE:compare_score>
            $<TARGET_FILE:compare_score_from_c> $<TARGET_FILE:record_linkage>)
  add_test(NAME from_c COMMAND from_c)
  set_tests_properties(from_c PROPERTIES PASS_REGULAR_EXPRESSION "sum to 72 and 180\n$")
endif()

if(KERNELRY_INSTALL)
  add_test(NAME packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packages.sh ${PROJECT_BINARY_DIR} find_package pkg-config)
endif()

include(doc_examples.cmake)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  add_doc_examples(${page})
endforeach()

get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT KERNELRY_CACHE_DIR=${scratch}/cache)
