target_compile_definitions(kernelry_objects PRIVATE KERNELRY_EXPORTS PUBLIC NOMINMAX WIN32_LEAN_AND_MEAN)
set_target_properties(kernelry_shared PROPERTIES PREFIX "")
# mingw-w64 spends most of each file's time on these.
target_precompile_headers(kernelry_objects PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional> <map> <mutex>
  <numeric> <set> <fmt/core.h> <kernelry/kernelry.hpp>)

# Nothing refers to a registration, so a program takes the whole archive. It follows the user's objects, and
# mingw-w64 runs the last object's initializers first, so the operators exist before a user's globals.
add_library(kernelry_archive STATIC $<TARGET_OBJECTS:kernelry_objects>)
add_library(kernelry_static INTERFACE)
target_link_libraries(kernelry_static INTERFACE -Wl,--whole-archive kernelry_archive -Wl,--no-whole-archive)
set(kernelry_static_file kernelry_archive)
