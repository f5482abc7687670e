# Installs the program, the library and its CMake package. In a wheel they go inside the Python package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(KGAUGE_PYTHON)
  install(TARGETS _core DESTINATION kgauge)
  install(TARGETS kgauge DESTINATION kgauge/bin)
  return()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kgauge)
install(TARGETS kgauge kgauge_library kgauge_main EXPORT kgauge-targets)
install(DIRECTORY include/kgauge TYPE INCLUDE)
install(EXPORT kgauge-targets NAMESPACE kgauge:: DESTINATION ${package_folder})
write_basic_package_version_file(kgauge-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/kgauge-config.cmake ${PROJECT_BINARY_DIR}/kgauge-config-version.cmake DESTINATION ${package_folder})
