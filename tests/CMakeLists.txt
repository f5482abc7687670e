include(GoogleTest)

add_executable(kgauge_tests)
kgauge_add_folders(kgauge_tests support base stats formula spec measure roofline report run)
kgauge_add_folders(kgauge_tests device verify gate cli suites api)
if(KGAUGE_HAS_CUDA)
  kgauge_add_folders(kgauge_tests device/cuda)
endif()
add_executable(sample_program api/programs/sample.cpp)
target_link_libraries(sample_program PRIVATE kgauge::kgauge)
add_dependencies(kgauge_tests kgauge sample_program)
target_include_directories(kgauge_tests PRIVATE .)
target_compile_definitions(kgauge_tests PRIVATE KGAUGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(kgauge_tests PRIVATE -O0)
target_link_libraries(kgauge_tests PRIVATE kgauge_core GTest::gmock GTest::gtest_main)

# The tests share one compile cache, which is not the user's.
gtest_discover_tests(kgauge_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 600 ENVIRONMENT KGAUGE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
