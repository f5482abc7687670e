cmake_minimum_required(VERSION 3.22)
project(kgauge VERSION 0.1.0 LANGUAGES CXX)

option(KGAUGE_TESTS "Build the tests" OFF)
option(KGAUGE_CUDA "Build the CUDA backend, if the toolkit's headers are found" ON)
option(KGAUGE_UNITY "Compile each source folder as one unit, which is several times faster" ON)
option(KGAUGE_FUZZ "Build the fuzzers, with clang and its sanitizers" OFF)
option(KGAUGE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The heavy loops are compiled at run time, so -O3 here would buy only a slower build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${KGAUGE_WERROR}>:-Werror>)

# Adds the .cpp files of each folder to a target, as one unity group a folder.
function(kgauge_add_folders target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    string(MAKE_C_IDENTIFIER ${folder} group)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KGAUGE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Code that is compiled at run time, and the built-in suites, travel inside the binary.
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*/portable/* src/device/*/kernels/* src/*/data/*
     suites/*/*)
list(JOIN embedded "|" embedded_list)
add_custom_command(
  OUTPUT embedded_files.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_list} -DOUTPUT=embedded_files.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake
  VERBATIM)

add_library(kgauge_core STATIC embedded_files.cpp)
kgauge_add_folders(kgauge_core src/base src/stats src/formula src/device src/device/cpu src/device/opencl src/case
                   src/spec src/verify src/measure src/roofline src/run src/gate src/report)
target_include_directories(kgauge_core PUBLIC src)
target_compile_definitions(kgauge_core PUBLIC KGAUGE_VERSION="${PROJECT_VERSION}")
target_link_libraries(kgauge_core PUBLIC fmt::fmt deps::json Threads::Threads ${CMAKE_DL_LIBS}
                                  PRIVATE deps::toml deps::xxhash deps::boost_math)

# Only the toolkit's headers are needed here. Its libraries are loaded at run time.
if(KGAUGE_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
endif()
if(CUDAToolkit_FOUND)
  find_path(KGAUGE_CUPTI_INCLUDE cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
endif()
if(CUDAToolkit_FOUND AND KGAUGE_CUPTI_INCLUDE)
  set(KGAUGE_HAS_CUDA ON)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_root)
  kgauge_add_folders(kgauge_core src/device/cuda)
  target_compile_definitions(kgauge_core PUBLIC KGAUGE_CUDA_ROOT="${cuda_root}")
  target_include_directories(kgauge_core SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${KGAUGE_CUPTI_INCLUDE})
  message(STATUS "CUDA backend: on, with CUDA ${CUDAToolkit_VERSION}")
else()
  message(STATUS "CUDA backend: off (it needs the headers of CUDA 12.4 or newer, with CUPTI)")
endif()

add_executable(kgauge src/cli/main.cpp)
kgauge_add_folders(kgauge src/cli)
set_source_files_properties(src/cli/main.cpp PROPERTIES UNITY_GROUP src_cli)
target_link_libraries(kgauge PRIVATE kgauge_core deps::cli11)
install(TARGETS kgauge)

if(KGAUGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(KGAUGE_TESTS OR KGAUGE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
