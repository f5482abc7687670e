# Gives kgauge::kgauge, the library; kgauge::main, which adds a main(); and kgauge::cli, the program.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/kgauge-targets.cmake)
