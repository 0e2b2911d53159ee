# The installed tree, its files for CMake and pkg-config, and the Debian package.
include(CMakePackageConfigHelpers)

install(TARGETS faltung_shared faltung_runtime_shared EXPORT faltung)
install(DIRECTORY include/faltung TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
if(TARGET faltung)
  install(TARGETS faltung EXPORT faltung)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/faltung)
install(EXPORT faltung NAMESPACE faltung:: FILE faltung-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(faltung-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/faltung-config-version.cmake cmake/faltung-config.cmake cmake/faltung-embed.cmake
              cmake/faltung-write-header.cmake DESTINATION ${package_folder})

# The paths start from the file's own folder, so that the tree may move.
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library faltung faltung-runtime)
  configure_file(cmake/faltung.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Faltung project" CACHE STRING "The package's maintainer")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, mesa-vulkan-drivers | vulkan-icd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libvulkan-dev)
include(CPack)
