# Builds the package in python/kernelry of the build folder, where it can be imported as it is.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
kernelry_use_dlpack(sources)
# Built for size, it would slow every call.
nanobind_add_module(kernelry_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN kernelry ${sources})
set_target_properties(kernelry_core PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN/lib)
target_compile_definitions(kernelry_core PRIVATE KERNELRY_VERSION="${PROJECT_VERSION}")
target_compile_options(kernelry_core PRIVATE -fno-plt)
target_link_libraries(kernelry_core PRIVATE kernelry_command)
# The command's copy of CLI11 must not meet another in the process.
target_link_options(kernelry_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
# A RUNPATH would hide the RPATH by which conda's Python finds its newer C++ library, which PyTorch then lacks.
target_link_options(kernelry_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)

set(stub ${CMAKE_CURRENT_BINARY_DIR}/ops.pyi)
add_custom_command(OUTPUT ${stub}
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stub.py $<TARGET_FILE:kernelry_core> ${stub}
  DEPENDS kernelry_core write_stub.py
  COMMENT "Writing the operators' type stubs" VERBATIM)

# The wheel is this component. It holds all that a plugin's build needs.
set(CMAKE_INSTALL_MESSAGE NEVER)
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
file(GLOB modules CONFIGURE_DEPENDS kernelry/*.py kernelry/*.pyi kernelry/py.typed)
install(TARGETS kernelry_core LIBRARY DESTINATION kernelry ${in_wheel})
install(FILES ${modules} ${stub} DESTINATION kernelry ${in_wheel})
install(DIRECTORY kernelry/array_api DESTINATION kernelry ${in_wheel} FILES_MATCHING PATTERN *.py)
kernelry_install_package(KernelryWheel TARGETS kernelry_shared kernelry_cli
  BIN kernelry/bin LIB kernelry/lib INCLUDE kernelry/include OPTIONS ${in_wheel})

add_custom_target(kernelry_python ALL
  COMMAND ${CMAKE_COMMAND} -E env --unset=DESTDIR ${CMAKE_COMMAND} --install ${CMAKE_CURRENT_BINARY_DIR}
          --component python --prefix ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ${stub} kernelry_cli VERBATIM)
