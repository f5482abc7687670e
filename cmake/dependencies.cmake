# Finds each library on the system, and fetches a pinned release of any that is missing.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# A header-only library as the target kgauge_deps::NAME. Any folder on CMAKE_PREFIX_PATH or CMAKE_INCLUDE_PATH will do.
function(kgauge_header_library name header url subfolder)
  find_path(KGAUGE_${name}_INCLUDE ${header} PATHS ENV CPATH ENV CPLUS_INCLUDE_PATH)
  set(folder "${KGAUGE_${name}_INCLUDE}")
  if(NOT folder)
    FetchContent_Declare(kgauge_${name} URL ${url} SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(kgauge_${name})
    set(folder "${kgauge_${name}_SOURCE_DIR}/${subfolder}")
  endif()
  add_library(kgauge_deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(kgauge_deps::${name} INTERFACE "${folder}")
endfunction()

set(github https://github.com)
kgauge_header_library(cli11 CLI/CLI.hpp ${github}/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz include)
kgauge_header_library(toml toml++/toml.h ${github}/marzer/tomlplusplus/archive/refs/tags/v3.4.0.tar.gz include)
kgauge_header_library(json nlohmann/json.hpp ${github}/nlohmann/json/archive/refs/tags/v3.11.3.tar.gz include)
kgauge_header_library(fmt fmt/format.h ${github}/fmtlib/fmt/archive/refs/tags/10.2.1.tar.gz include)
kgauge_header_library(xxhash xxhash.h ${github}/Cyan4973/xxHash/archive/refs/tags/v0.8.2.tar.gz .)
kgauge_header_library(boost_math boost/math/distributions/binomial.hpp
                      ${github}/boostorg/math/archive/refs/tags/boost-1.84.0.tar.gz include)
# So that neither the installed library nor a wheel needs libfmt.
target_compile_definitions(kgauge_deps::fmt INTERFACE FMT_HEADER_ONLY)
if(NOT KGAUGE_boost_math_INCLUDE)
  target_compile_definitions(kgauge_deps::boost_math INTERFACE BOOST_MATH_STANDALONE)
endif()

find_package(Threads REQUIRED)

if(KGAUGE_TESTS)
  find_package(GTest QUIET)
  if(NOT TARGET GTest::gmock)
    FetchContent_Declare(googletest URL ${github}/google/googletest/archive/refs/tags/v1.14.0.tar.gz)
    set(INSTALL_GTEST OFF)
    FetchContent_MakeAvailable(googletest)
  endif()
endif()
