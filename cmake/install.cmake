# What `cmake --install` puts in place: both libraries, the command, and the files that find_package and
# pkg-config read.
set(targets kernelry_static kernelry_shared)
if(TARGET kernelry_archive)
  list(APPEND targets kernelry_archive)
endif()
if(KERNELRY_BUILD_CLI)
  list(APPEND targets kernelry_cli)
endif()
kernelry_install_package(KernelryTargets TARGETS ${targets}
  BIN ${CMAKE_INSTALL_BINDIR} LIB ${CMAKE_INSTALL_LIBDIR} INCLUDE ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS kernelry_shared LIBRARY NAMELINK_ONLY)
install(FILES LICENSE TYPE DOC)

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN kernelry_archives " " archives)
configure_file(cmake/kernelry.pc.in kernelry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kernelry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
