# The JIT and what it uses of LLVM become one object, which shows only Kernelry's names. So a program needs no
# LLVM to link, and ours cannot meet another in the process, such as an OpenCL or Vulkan driver's.
cmake_path(GET KERNELRY_LLVM_LIBRARY PARENT_PATH llvm_folder)
file(GLOB llvm_archives ${llvm_folder}/libLLVM*.a)

kernelry_add_objects(kernelry_jit ${jit_sources})
target_include_directories(kernelry_jit SYSTEM PRIVATE ${llvm_folder}/../include)
if(NOT KERNELRY_FOR_LINT)
  kernelry_unite_folders(kernelry_jit compiler)
endif()
# objcopy cannot hide GCC's unique symbols.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT KERNELRY_FOR_LINT)
  target_compile_options(kernelry_jit PRIVATE -fno-gnu-unique)
endif()

set(script ${CMAKE_CURRENT_LIST_DIR}/jit_sections.ld)
set(kernelry_jit_object ${CMAKE_CURRENT_BINARY_DIR}/jit.o)
add_custom_command(OUTPUT ${kernelry_jit_object}
  COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -o ${kernelry_jit_object} -T ${script} $<TARGET_OBJECTS:kernelry_jit>
          -Wl,--force-group-allocation,--gc-sections,--undefined=LLVMContextCreate
          -Wl,--start-group ${llvm_archives} -Wl,--end-group ${KERNELRY_ZLIB_LIBRARY} ${KERNELRY_ZSTD_LIBRARY}
  # Outside their groups, our inline variables would clash with the other objects' copies. zstd's hooks
  # are optional, which the linker forgets.
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=*kernelry* --weaken-symbol=*kernelry*
          --weaken-symbol=ZSTD_trace_* --redefine-sym __cxa_atexit=kernelry_forget_at_exit ${kernelry_jit_object}
  DEPENDS kernelry_jit $<TARGET_OBJECTS:kernelry_jit> ${script}
  COMMENT "Joining the JIT with LLVM" COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(kernelry_joined_jit DEPENDS ${kernelry_jit_object})
