find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(kernelry_tests ${sources})
target_include_directories(kernelry_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kernelry_tests PRIVATE kernelry_objects GTest::gmock GTest::gtest_main)
# Optimizing test bodies costs more build time than it saves in the run.
target_compile_options(kernelry_tests PRIVATE -O0)
target_precompile_headers(kernelry_tests PRIVATE <gmock/gmock.h>)

add_test(NAME kernelry_tests COMMAND kernelry_tests)
