# A project that uses an installed kgauge: cmake -S examples/library -B out -DCMAKE_PREFIX_PATH=~/.local
cmake_minimum_required(VERSION 3.22)
project(saxpy LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(KGAUGE_SOURCE)
  add_subdirectory(${KGAUGE_SOURCE} kgauge)
else()
  find_package(kgauge REQUIRED)
endif()

add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE kgauge::main)

add_executable(experiment experiment.cpp)
target_link_libraries(experiment PRIVATE kgauge::kgauge)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  target_sources(saxpy PRIVATE saxpy.cu)
endif()
