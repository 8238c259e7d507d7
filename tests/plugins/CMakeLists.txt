# The plugins that test_plugins.py loads.
kernelry_add_plugin(mylib mylib.cpp)
kernelry_add_kernels(mylib FILES saxpy.kr DTYPES f32 f16)

kernelry_add_plugin(takes_names takes_names.cpp)

add_library(links_static MODULE links_static.cpp)
target_link_libraries(links_static PRIVATE Kernelry::static)

foreach(plugin mylib takes_names links_static)
  target_compile_options(${plugin} PRIVATE -O0)
endforeach()
add_custom_target(test_plugins DEPENDS mylib takes_names links_static)
