include(CMakePackageConfigHelpers)

# kernelry_install_package(name TARGETS target... BIN folder LIB folder INCLUDE folder [OPTIONS option...])
#
# Installs what a user's build needs: the targets, the headers, the public .kr library and the files that
# find_package reads. The prefix may be moved afterwards. The options go to each install().
function(kernelry_install_package name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BIN;LIB;INCLUDE" "TARGETS;OPTIONS")
  set(package_dir ${arg_LIB}/cmake/Kernelry)
  set(version_file ${CMAKE_CURRENT_BINARY_DIR}/KernelryConfigVersion.cmake)
  write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
  file(GLOB modules ${PROJECT_SOURCE_DIR}/cmake/Kernelry*)

  install(TARGETS ${arg_TARGETS} EXPORT ${name}
    RUNTIME DESTINATION ${arg_BIN} ${arg_OPTIONS}
    LIBRARY DESTINATION ${arg_LIB} NAMELINK_SKIP ${arg_OPTIONS}
    ARCHIVE DESTINATION ${arg_LIB} ${arg_OPTIONS}
    INCLUDES DESTINATION ${arg_INCLUDE})
  install(EXPORT ${name} FILE KernelryTargets.cmake NAMESPACE Kernelry:: DESTINATION ${package_dir} ${arg_OPTIONS})
  install(FILES ${modules} ${version_file} DESTINATION ${package_dir} ${arg_OPTIONS})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kernelry/ ${PROJECT_SOURCE_DIR}/kernels/
    DESTINATION ${arg_INCLUDE}/kernelry ${arg_OPTIONS})
endfunction()
