set_target_properties(kernelry_shared PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.list)
target_link_options(kernelry_shared PRIVATE LINKER:-exported_symbols_list,${exports})
set_property(TARGET kernelry_shared APPEND PROPERTY LINK_DEPENDS ${exports})

# Nothing refers to a registration, so a program takes the whole archive. Mach-O has no priorities for
# initializers, so a user's globals may be made before the operators exist. Zig's linker orders them so.
add_library(kernelry_static STATIC $<TARGET_OBJECTS:kernelry_objects>)
kernelry_keep_registrations(kernelry_static)
set(kernelry_static_file kernelry_static)
