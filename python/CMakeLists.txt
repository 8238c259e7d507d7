# Builds the package in python/kernelry of the build folder, where it can be imported as it is.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/kernelry)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# Built for size, its copies of inline functions would slow every call, the library's too.
nanobind_add_module(kernelry_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN kernelry ${sources})
set_target_properties(kernelry_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(kernelry_core PRIVATE KERNELRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernelry_core PRIVATE kernelry_command kernelry_static)
# Another copy of Kernelry or of glslang in the process must not meet this one.
target_link_options(kernelry_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

file(GLOB modules CONFIGURE_DEPENDS kernelry/*.py kernelry/*.pyi kernelry/py.typed)
add_custom_command(OUTPUT ${package}/ops.pyi
  COMMAND ${CMAKE_COMMAND} -E copy ${modules} ${package}
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stub.py $<TARGET_FILE:kernelry_core> ${package}/ops.pyi
  DEPENDS kernelry_core ${modules} write_stub.py
  COMMENT "Writing the operators' type stubs" VERBATIM)
add_custom_target(kernelry_python ALL DEPENDS ${package}/ops.pyi)

if(SKBUILD)
  install(TARGETS kernelry_core LIBRARY DESTINATION kernelry COMPONENT python)
  install(FILES ${modules} ${package}/ops.pyi DESTINATION kernelry COMPONENT python)
endif()
