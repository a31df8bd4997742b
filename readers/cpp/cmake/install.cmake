# The rules of `cmake --install`: both libraries, gf-dump, and the files that find_package and pkg-config look for.
include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/gformat")

install(TARGETS gformat gformat_reader EXPORT gformat-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES "${generated}/gformat_generated.h" TYPE INCLUDE)
if(GFORMAT_DUMP)
  install(TARGETS gf-dump)
endif()

install(EXPORT gformat-targets NAMESPACE gformat:: DESTINATION "${package_folder}")
write_basic_package_version_file(gformat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/gformat-config.cmake cmake/gformat-dependencies.cmake
  "${PROJECT_BINARY_DIR}/gformat-config-version.cmake" DESTINATION "${package_folder}")

file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/gformat.pc.in gformat.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/gformat.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
