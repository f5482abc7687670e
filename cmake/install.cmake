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
install(FILES src/cli/data/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME kgauge)
install(FILES src/cli/data/completion.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _kgauge)
install(FILES src/cli/data/completion.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d RENAME kgauge.fish)
install(EXPORT kgauge-targets NAMESPACE kgauge:: DESTINATION ${package_folder})
write_basic_package_version_file(kgauge-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/kgauge-config.cmake ${PROJECT_BINARY_DIR}/kgauge-config-version.cmake DESTINATION ${package_folder})
