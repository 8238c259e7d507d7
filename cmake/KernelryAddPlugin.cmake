# kernelry_add_plugin(target [source...])
#
# Makes lib<target>.so, a shared library for load_plugin. A program may also link it. kernelry_add_kernels adds
# kernel files to it.
function(kernelry_add_plugin target)
  set(note ${CMAKE_CURRENT_BINARY_DIR}/${target}_plugin.cpp)
  file(CONFIGURE OUTPUT ${note} CONTENT "#include <kernelry/plugin.hpp>\n\nKERNELRY_PLUGIN;\n")
  add_library(${target} SHARED ${note} ${ARGN})
  target_link_libraries(${target} PUBLIC Kernelry::shared)
  # Two plugins may then use the same names, and neither exports what it did not mark.
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  kernelry_keep_registrations(${target})
endfunction()
