find_package(CLI11 REQUIRED)

# The command is a library with a thin main, so that a package in another language can carry it.
add_library(kernelry_command STATIC
  bench.cpp cases.cpp command.cpp kernels.cpp listings.cpp reference.cpp run.cpp samples.cpp selftest.cpp
  table.cpp tensor_files.cpp tune.cpp)
target_include_directories(kernelry_command PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(kernelry_command PRIVATE KERNELRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernelry_command
  PUBLIC Kernelry::shared PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
# Parsing arguments and printing gain nothing from optimization, which triples their build time.
target_compile_options(kernelry_command PRIVATE -O0)
set_target_properties(kernelry_command PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(kernelry_cli main.cpp)
add_executable(Kernelry::command ALIAS kernelry_cli)
target_link_libraries(kernelry_cli PRIVATE kernelry_command)
if(WIN32)
  target_sources(kernelry_cli PRIVATE ${PROJECT_SOURCE_DIR}/cmake/utf8.rc)
  # Its import library would have the name of the DLL's.
  set_target_properties(kernelry_cli PROPERTIES ARCHIVE_OUTPUT_NAME kernelry_cli)
endif()
set(origin $ORIGIN)
if(APPLE)
  set(origin @loader_path)
endif()
# The second place is the Python package's.
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(kernelry_cli PROPERTIES OUTPUT_NAME kernelry EXPORT_NAME command
  INSTALL_RPATH "${origin}/${to_libraries};${origin}/../lib")
