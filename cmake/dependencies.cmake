# Finds each library on the system, and fetches a pinned release of any that is missing.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# A download with no network can hang for minutes, and then names only a URL.
function(kgauge_require_network content host what fix)
  string(TOUPPER ${content} upper)
  if(FETCHCONTENT_SOURCE_DIR_${upper} OR EXISTS ${FETCHCONTENT_BASE_DIR}/${content}-src OR host IN_LIST KGAUGE_REACHED)
    return()
  endif()
  file(DOWNLOAD ${host} TIMEOUT 5 STATUS status)
  list(GET status 0 code)
  if(NOT code EQUAL 0)
    list(GET status 1 why)
    message(FATAL_ERROR "${what} is not installed, and ${host} cannot be reached to fetch it (${why}); ${fix}, or point "
                        "FETCHCONTENT_SOURCE_DIR_${upper} at its source")
  endif()
  set(KGAUGE_REACHED ${KGAUGE_REACHED} ${host} CACHE INTERNAL "")
endfunction()

set(github https://github.com)
if(APPLE)
  set(install_all "brew install cli11 fmt tomlplusplus nlohmann-json boost xxhash")
else()
  set(install_all "apt install libcli11-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev libboost-dev libxxhash-dev")
endif()

# A header-only library as the target kgauge_deps::NAME. Any folder on CMAKE_PREFIX_PATH or CMAKE_INCLUDE_PATH will do.
function(kgauge_header_library name header url sha256 subfolder)
  find_path(KGAUGE_${name}_INCLUDE ${header} PATHS ENV CPATH ENV CPLUS_INCLUDE_PATH)
  set(folder "${KGAUGE_${name}_INCLUDE}")
  if(NOT folder)
    kgauge_require_network(kgauge_${name} ${github} ${header} "install the libraries (${install_all})")
    FetchContent_Declare(kgauge_${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(kgauge_${name})
    set(folder "${kgauge_${name}_SOURCE_DIR}/${subfolder}")
  endif()
  add_library(kgauge_deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(kgauge_deps::${name} INTERFACE "${folder}")
endfunction()

kgauge_header_library(cli11 CLI/CLI.hpp ${github}/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
                      f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a include)
kgauge_header_library(toml toml++/toml.h ${github}/marzer/tomlplusplus/archive/refs/tags/v3.4.0.tar.gz
                      8517f65938a4faae9ccf8ebb36631a38c1cadfb5efa85d9a72e15b9e97d25155 include)
kgauge_header_library(json nlohmann/json.hpp ${github}/nlohmann/json/archive/refs/tags/v3.11.3.tar.gz
                      0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406 include)
kgauge_header_library(fmt fmt/format.h ${github}/fmtlib/fmt/archive/refs/tags/10.2.1.tar.gz
                      1250e4cc58bf06ee631567523f48848dc4596133e163f02615c97f78bab6c811 include)
kgauge_header_library(xxhash xxhash.h ${github}/Cyan4973/xxHash/archive/refs/tags/v0.8.2.tar.gz
                      baee0c6afd4f03165de7a4e67988d16f0f2b257b51d0e3cb91909302a26a79c4 .)
kgauge_header_library(boost_math boost/math/distributions/binomial.hpp
                      ${github}/boostorg/math/archive/refs/tags/boost-1.87.0.tar.gz
                      33bc8bebff5e0f929397b84b52afbe9d0202d7b4ca68dc6516b08acba5edf023 include)
# So that neither the installed library nor a wheel needs libfmt.
target_compile_definitions(kgauge_deps::fmt INTERFACE FMT_HEADER_ONLY)
if(NOT KGAUGE_boost_math_INCLUDE)
  target_compile_definitions(kgauge_deps::boost_math INTERFACE BOOST_MATH_STANDALONE)
endif()

find_package(Threads REQUIRED)

if(KGAUGE_TESTS)
  find_package(GTest QUIET)
  if(NOT TARGET GTest::gmock)
    kgauge_require_network(googletest ${github} GoogleTest "install it with GoogleMock")
    FetchContent_Declare(googletest URL ${github}/google/googletest/archive/refs/tags/v1.14.0.tar.gz
                         URL_HASH SHA256=8ad598c73ad796e0d8280b082cebd82a630d73e73cd3c70057938a6501bba5d7)
    set(INSTALL_GTEST OFF)
    FetchContent_MakeAvailable(googletest)
  endif()
endif()
