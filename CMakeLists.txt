cmake_minimum_required(VERSION 3.22)
set(CMAKE_OSX_DEPLOYMENT_TARGET 13.0 CACHE STRING "The oldest macOS")
project(kgauge VERSION 0.1.0 LANGUAGES CXX)

option(KGAUGE_TESTS "Build the tests" OFF)
option(KGAUGE_STAND_IN "Test the Metal backend on a stand-in, which downloads Apple's headers" OFF)
option(KGAUGE_PYTHON "Build the Python module, as pip does" OFF)
option(KGAUGE_CUDA "Build the CUDA backend, if its headers are found" ON)
option(KGAUGE_UNITY "Compile each source folder as one unit, which is several times faster" ON)
option(KGAUGE_FEW_UNITS "Compile many folders as one unit, which is faster still but for rebuilds" ON)
option(KGAUGE_FUZZ "Build the fuzzers, with clang and its sanitizers" OFF)
option(KGAUGE_SANITIZE "Build with ASan and UBSan, and of the tests only those that load no kernel" OFF)
option(KGAUGE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  else()
    add_compile_options(-O1)
  endif()
endif()
# The heavy loops are compiled at run time, so more than -O1 here would buy only a slower build.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The library goes into other people's programs and modules, beside their own copies of fmt and the rest.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/dependencies.cmake)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${KGAUGE_WERROR}>:-Werror>)

if(KGAUGE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# Adds the .cpp files of each folder to a target, as one unity group a folder, or under KGAUGE_FEW_UNITS a call.
function(kgauge_add_folders target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    string(MAKE_C_IDENTIFIER ${folder} group)
    if(KGAUGE_FEW_UNITS)
      string(MAKE_C_IDENTIFIER ${ARGV1} group)
    endif()
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KGAUGE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Code that is compiled at run time, data files and the built-in suites travel inside the binary.
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*/portable/* src/device/*/kernels/* src/*/data/*
     schemas/* suites/*/*)
list(JOIN embedded "|" embedded_list)
add_custom_command(
  OUTPUT embedded_files.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_list} -DOUTPUT=embedded_files.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake
  VERBATIM)

# What it takes to include the headers under src.
add_library(kgauge_headers INTERFACE)
target_include_directories(kgauge_headers INTERFACE src)
target_compile_definitions(kgauge_headers INTERFACE KGAUGE_VERSION="${PROJECT_VERSION}" KGAUGE_INTERNAL)
target_link_libraries(kgauge_headers INTERFACE kgauge_deps::fmt kgauge_deps::json)

include(cmake/cuda.cmake)
if(KGAUGE_HAS_CUDA)
  set(cuda_folder src/device/cuda)
endif()

add_library(kgauge_library STATIC ${PROJECT_BINARY_DIR}/embedded_files.cpp)
kgauge_add_folders(kgauge_library src/base src/stats src/search src/formula src/device src/device/build src/device/cpu
                   src/device/opencl ${cuda_folder} src/model src/launch src/spec src/verify src/measure)
# These layers wait for compilers and kernels, and build a third sooner when they are barely optimised.
add_library(kgauge_upper OBJECT)
kgauge_add_folders(kgauge_upper src/roofline src/explain src/run src/tune src/gate src/report src/cli)
# Apart, so that only the programs that use it are linked with it.
kgauge_add_folders(kgauge_upper src/api)
target_compile_options(kgauge_upper PRIVATE $<$<CONFIG:Release>:-Og>)
target_include_directories(kgauge_upper PRIVATE include)
target_link_libraries(kgauge_upper PRIVATE kgauge_headers kgauge_deps::cli11)
target_sources(kgauge_library PRIVATE $<TARGET_OBJECTS:kgauge_upper>)
target_include_directories(kgauge_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:include>)
target_compile_features(kgauge_library INTERFACE cxx_std_17)
target_link_libraries(kgauge_library PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
foreach(private IN ITEMS kgauge_headers kgauge_deps::toml kgauge_deps::xxhash kgauge_deps::boost_math)
  target_link_libraries(kgauge_library PRIVATE $<BUILD_INTERFACE:${private}>)
endforeach()

# The library with its insides, for the front doors and the tests.
add_library(kgauge_core INTERFACE)
target_link_libraries(kgauge_core INTERFACE kgauge_library kgauge_headers)

if(APPLE)
  # Edition 26. Set FETCHCONTENT_SOURCE_DIR_METAL_CPP to use a copy that is at hand.
  kgauge_require_network(metal_cpp https://developer.apple.com "metal-cpp 26" "download it there")
  FetchContent_Declare(metal_cpp URL https://developer.apple.com/metal/cpp/files/metal-cpp_26.zip
                       URL_HASH SHA256=4df3c078b9aadcb516212e9cb03004cbc5ce9a3e9c068fa3144d021db585a3a4)
  FetchContent_MakeAvailable(metal_cpp)
  kgauge_add_folders(kgauge_library src/device/metal)
  kgauge_add_folders(kgauge_library src/device/metal/implementation)
  target_include_directories(kgauge_library SYSTEM PRIVATE ${metal_cpp_SOURCE_DIR})
  # Without CoreGraphics, a command-line tool has no default device.
  target_link_libraries(kgauge_library PUBLIC "-framework Metal" "-framework Foundation" "-framework CoreGraphics")
else()
  kgauge_add_folders(kgauge_library src/device/metal/absent)
endif()

find_path(KGAUGE_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS $ENV{VULKAN_SDK}/include PATHS ENV CPATH)
if(KGAUGE_VULKAN_INCLUDE)
  kgauge_add_folders(kgauge_library src/device/vulkan)
  target_include_directories(kgauge_headers SYSTEM INTERFACE ${KGAUGE_VULKAN_INCLUDE})
else()
  kgauge_add_folders(kgauge_library src/device/vulkan/absent)
endif()

add_executable(kgauge src/cli/main.cpp)
target_link_libraries(kgauge PRIVATE kgauge_core)
add_library(kgauge_main STATIC src/api/main.cpp)
target_link_libraries(kgauge_main PUBLIC kgauge_library)

add_library(kgauge::kgauge ALIAS kgauge_library)
add_library(kgauge::main ALIAS kgauge_main)
add_executable(kgauge::cli ALIAS kgauge)
set_target_properties(kgauge_library PROPERTIES EXPORT_NAME kgauge OUTPUT_NAME kgauge)
set_target_properties(kgauge_main PROPERTIES EXPORT_NAME main)
set_target_properties(kgauge PROPERTIES EXPORT_NAME cli)

if(KGAUGE_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN kgauge)
  kgauge_add_folders(_core python/native)
  target_include_directories(_core PRIVATE python)
  target_link_libraries(_core PRIVATE kgauge_core)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

if(KGAUGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(KGAUGE_TESTS OR KGAUGE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
