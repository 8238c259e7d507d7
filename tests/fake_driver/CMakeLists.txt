# One library stands in for both drivers. The tests link it, to see what it was asked.
add_library(fake_driver SHARED driver.cpp)
target_include_directories(fake_driver PUBLIC .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
set_target_properties(fake_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK libcuda.so.1 ${CMAKE_CURRENT_BINARY_DIR}/libamdhip64.so.7 SYMBOLIC)

foreach(version 12:50 13:75)
  string(REPLACE : ";" version ${version})
  list(POP_FRONT version major oldest)
  add_library(fake_nvrtc_${major} MODULE nvrtc.cpp)
  target_include_directories(fake_nvrtc_${major} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(fake_nvrtc_${major} PRIVATE MAJOR=${major} OLDEST=${oldest})
  set_target_properties(fake_nvrtc_${major} PROPERTIES
    OUTPUT_NAME nvrtc SUFFIX .so.${major} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvrtc${major})
endforeach()

add_executable(fake_driver_tests tests.cpp discovery_tests.cpp ../support/device_test.cpp
  ../support/linux/system.cpp ../support/posix/system.cpp)
add_dependencies(fake_driver_tests fake_nvrtc_12 fake_nvrtc_13)
target_compile_definitions(fake_driver_tests PRIVATE FAKE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(fake_driver_tests PRIVATE fake_driver kernelry_static GTest::gmock GTest::gtest_main)
target_compile_options(fake_driver_tests PRIVATE -O0)
add_test(NAME fake_driver COMMAND fake_driver_tests --gtest_brief=1)
set_tests_properties(fake_driver PROPERTIES ENVIRONMENT KERNELRY_CACHE_MAX_MB=0
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR})
