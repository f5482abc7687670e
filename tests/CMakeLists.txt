include(GoogleTest)

add_executable(kgauge_tests)
kgauge_add_folders(kgauge_tests support base stats search formula spec measure roofline explain report model)
add_dependencies(kgauge_tests kgauge)
target_include_directories(kgauge_tests PRIVATE .)
target_compile_definitions(kgauge_tests PRIVATE KGAUGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(kgauge_tests PRIVATE -O0)

# These make kernels fault on purpose, which a sanitizer would report as kgauge's fault.
if(NOT KGAUGE_SANITIZE)
  if(KGAUGE_VULKAN_INCLUDE)
    set(vulkan_tests device/vulkan)
  endif()
  if(KGAUGE_HAS_CUDA)
    set(cuda_tests device/cuda)
  endif()
  kgauge_add_folders(kgauge_tests device device/build device/metal device/opencl ${vulkan_tests} ${cuda_tests} verify run tune gate cli suites api
                     compatibility)
  add_executable(sample_program api/programs/sample.cpp)
  target_link_libraries(sample_program PRIVATE kgauge::kgauge)
  foreach(name IN ITEMS saxpy experiment)
    add_executable(released_${name} compatibility/examples/library/${name}.cpp)
    target_link_libraries(released_${name} PRIVATE kgauge::main)
  endforeach()
  add_dependencies(kgauge_tests sample_program released_saxpy released_experiment)
endif()

find_program(KGAUGE_CLANG clang++)
if(KGAUGE_CLANG AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND KGAUGE_STAND_IN)
  add_subdirectory(device/metal/stand_in)
  add_dependencies(kgauge_tests kgauge_on_stand_in metal_example)
  target_link_libraries(kgauge_tests PRIVATE stand_in)
endif()
target_link_libraries(kgauge_tests PRIVATE kgauge_core GTest::gmock GTest::gtest_main)

# The tests share one compile cache, which is not the user's.
gtest_discover_tests(kgauge_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 600 ENVIRONMENT KGAUGE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

# Ceilings that are measured beside other tests are not saved, and each timed test would probe again. So they come first.
foreach(device IN ITEMS cpu opencl vulkan)
  add_test(NAME Ceilings.Of_${device} COMMAND kgauge roofline --device ${device})
  set_tests_properties(Ceilings.Of_${device} PROPERTIES RUN_SERIAL ON COST 1000000 SKIP_RETURN_CODE 3
                       ENVIRONMENT KGAUGE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endforeach()
