# A user's static library. Nothing refers to it, so only its registrations can show that it was linked.
add_library(user_module STATIC by_hand.cpp)
target_include_directories(user_module PRIVATE ${PROJECT_SOURCE_DIR}/include)
kernelry_add_kernels(user_module FILES scale.kr DTYPES f32 i32 WORKGROUP_SIZE 16 2 HEADERS parts/factor.kr)
if(KERNELRY_BUILD_CLI AND (CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING))
  set(with_command CHECK PRECOMPILE spirv)
endif()
kernelry_add_kernels(user_module MODULE precompiled FILES scale.kr DTYPES f32 i32 WORKGROUP_SIZE 16 2
  HEADERS parts/factor.kr ${with_command})
