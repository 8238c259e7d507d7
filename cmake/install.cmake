# What `cmake --install` puts in place: both libraries, the headers, the command, and the files that
# find_package and pkg-config read. The prefix may be moved afterwards.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Kernelry)
install(TARGETS kernelry_static kernelry_shared EXPORT KernelryTargets)
install(DIRECTORY include/kernelry TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(KERNELRY_BUILD_CLI)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(kernelry_cli PROPERTIES EXPORT_NAME command INSTALL_RPATH $ORIGIN/${to_libraries})
  install(TARGETS kernelry_cli EXPORT KernelryTargets)
endif()

install(EXPORT KernelryTargets NAMESPACE Kernelry:: DESTINATION ${package_dir})
write_basic_package_version_file(KernelryConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/KernelryConfig.cmake cmake/KernelryAddKernels.cmake cmake/KernelryEmbedKernel.cmake
              ${PROJECT_BINARY_DIR}/KernelryConfigVersion.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN kernelry_archives " " archives)
configure_file(cmake/kernelry.pc.in kernelry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kernelry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
