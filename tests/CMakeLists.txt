find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/support/(${kernelry_other_systems})/")
if(NOT kernelry_system STREQUAL linux)
  list(FILTER sources EXCLUDE REGEX "/tests/backends/cgroup_test")
endif()
if(NOT KERNELRY_JIT)
  list(FILTER sources EXCLUDE REGEX "/tests/compiler/jit_test")
endif()
kernelry_use_dlpack(sources)
add_executable(kernelry_tests ${sources})
target_include_directories(kernelry_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kernelry_tests PRIVATE kernelry_objects GTest::gmock GTest::gtest_main)
target_compile_definitions(kernelry_tests PRIVATE KERNELRY_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
# Optimizing test bodies costs more build time than it saves in the run.
target_compile_options(kernelry_tests PRIVATE -O0)
target_precompile_headers(kernelry_tests PRIVATE <gmock/gmock.h>)

# In shards, so that ctest keeps every processor busy.
foreach(shard RANGE 3)
  add_test(NAME kernelry_tests_${shard} COMMAND kernelry_tests --gtest_brief=1)
  set_tests_properties(kernelry_tests_${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
endforeach()

if(KERNELRY_BUILD_CLI)
  add_dependencies(kernelry_tests kernelry_cli)
  add_subdirectory(system)
endif()

# These need ELF files or libFuzzer.
if(kernelry_system STREQUAL linux)
  add_subdirectory(fake_driver)
  add_subdirectory(fuzz)
  add_subdirectory(hip_on_cuda)
endif()
include(io/kernel_files.cmake)
add_subdirectory(plugins)
add_subdirectory(runtime/user_module)
target_link_libraries(kernelry_tests PRIVATE user_module)

find_path(KERNELRY_CUDA_INCLUDE nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
if(KERNELRY_CUDA_INCLUDE)
  target_include_directories(kernelry_tests SYSTEM PRIVATE ${KERNELRY_CUDA_INCLUDE})
endif()

find_path(KERNELRY_HIP_INCLUDE hip/hiprtc.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
if(KERNELRY_HIP_INCLUDE)
  target_include_directories(kernelry_tests SYSTEM PRIVATE ${KERNELRY_HIP_INCLUDE})
endif()

if(KERNELRY_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  add_test(NAME pytest COMMAND Python::Interpreter -m pytest -q -n ${cores} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # Both run in the debugger. The CPU's own variants would hide the portable kernels, so the first leaves them out.
  foreach(suite portable_conformance cpu_conformance)
    add_test(NAME ${suite} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      COMMAND Python::Interpreter -m pytest -q -n ${cores} --devices cpu tests/conformance)
  endforeach()
  set_tests_properties(pytest portable_conformance cpu_conformance PROPERTIES PROCESSORS ${cores} TIMEOUT 3600
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;KERNELRY_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
  set_property(TEST portable_conformance cpu_conformance APPEND PROPERTY ENVIRONMENT KERNELRY_DEBUG=1)
  set_property(TEST portable_conformance APPEND PROPERTY ENVIRONMENT KERNELRY_NO_CPU_FORMS=1)
  add_test(NAME pytorch_package WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND Python::Interpreter -m pip install -q --no-build-isolation --no-deps --upgrade --target ${PROJECT_BINARY_DIR}/python ./pytorch)
  add_test(NAME pytorch_device WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND Python::Interpreter -m pytest -q -n ${cores} pytorch/tests)
  set_tests_properties(pytorch_package pytorch_device PROPERTIES TIMEOUT 3600
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;KERNELRY_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
  set_tests_properties(pytorch_package PROPERTIES FIXTURES_SETUP pytorch)
  set_tests_properties(pytorch_device pytest PROPERTIES FIXTURES_REQUIRED pytorch PROCESSORS ${cores})
  file(GLOB lavapipe ${PROJECT_SOURCE_DIR}/build/lavapipe/share/vulkan/icd.d/lvp_icd*.json)
  if(lavapipe)
    add_test(NAME cooperative_matrices WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      COMMAND Python::Interpreter -m pytest -q -n ${cores} --devices vulkan tests/tiles tests/language/test_attention.py)
    set_tests_properties(cooperative_matrices PROPERTIES PROCESSORS ${cores}
      ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;KERNELRY_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache;VK_ICD_FILENAMES=${lavapipe};KERNELRY_TEST_MATRICES=1")
  endif()
  if(KERNELRY_BUILD_EXAMPLES)
    set_property(TEST pytest APPEND PROPERTY ENVIRONMENT KERNELRY_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endif()
endif()
