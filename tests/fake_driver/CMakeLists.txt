# One library stands in for both drivers. The tests link it, to see what it was asked.
add_library(fake_driver SHARED driver.cpp)
target_include_directories(fake_driver PUBLIC .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
set_target_properties(fake_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK libcuda.so.1 ${CMAKE_CURRENT_BINARY_DIR}/libamdhip64.so.7 SYMBOLIC)

add_executable(fake_driver_tests tests.cpp)
target_link_libraries(fake_driver_tests PRIVATE fake_driver kernelry_static GTest::gmock GTest::gtest_main)
target_compile_options(fake_driver_tests PRIVATE -O0)
add_test(NAME fake_driver COMMAND fake_driver_tests --gtest_brief=1)
set_tests_properties(fake_driver PROPERTIES ENVIRONMENT KERNELRY_CACHE_MAX_MB=0
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR})
