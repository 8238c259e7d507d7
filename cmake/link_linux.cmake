# The archive holds one object, so a linker that takes any of it keeps every built-in registration. Its
# initializers get a priority, so that they run before a user's, as a shared library's do.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/kernelry.o)
add_custom_command(OUTPUT ${whole}
  COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -o ${whole} $<TARGET_OBJECTS:kernelry_objects> ${kernelry_jit_object}
  COMMAND ${CMAKE_OBJCOPY} --rename-section .init_array=.init_array.00101 ${whole}
  DEPENDS kernelry_objects $<TARGET_OBJECTS:kernelry_objects> ${kernelry_jit_object}
  COMMENT "Joining the library's objects" COMMAND_EXPAND_LISTS VERBATIM)

add_library(kernelry_static STATIC ${whole})
set(kernelry_static_file kernelry_static)
set_target_properties(kernelry_shared PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
# The library's calls to its own public functions are direct, as in the static one.
target_link_options(kernelry_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic-functions)
set_property(TARGET kernelry_shared APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
