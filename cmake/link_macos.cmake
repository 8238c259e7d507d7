set_target_properties(kernelry_shared PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.list)
target_link_options(kernelry_shared PRIVATE LINKER:-exported_symbols_list,${exports})
set_property(TARGET kernelry_shared APPEND PROPERTY LINK_DEPENDS ${exports})

# Nothing refers to a registration, so a program takes the whole archive. Mach-O has no priorities, and runs
# initializers in the order of the link. An option precedes the user's objects, so the operators exist before a
# user's globals.
add_library(kernelry_static STATIC $<TARGET_OBJECTS:kernelry_objects>)
kernelry_keep_registrations(kernelry_static)
set(kernelry_static_file kernelry_static)
