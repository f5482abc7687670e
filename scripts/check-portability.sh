#!/bin/sh
# Compiles every source for arm64 macOS, against the newest releases of the libraries, which are what Homebrew has.
# Nothing is linked or run. Usage: scripts/check-portability.sh BUILD_FOLDER, of a build with the Metal stand-in.
set -eu
build=$(cd "$1" && pwd)
folder=$build/portability
if ! command -v micromamba >/dev/null; then
  echo "Skipped the check for macOS: it takes the newest libraries from conda-forge, and micromamba is not installed."
  exit 0
fi
[ -d "$folder/libraries" ] ||
  micromamba create --quiet --yes --prefix "$folder/libraries" --channel conda-forge cli11 fmt libboost-headers \
    nlohmann_json tomlplusplus xxhash
python=$folder/python
scripts/make-venv.sh "$python" scripts/portability-requirements.txt

# The compiler has the headers of libc and libc++ for macOS. Those of the frameworks are the stand-in's.
# Its math.h and float.h each lose the other's macros where C++20 modules are on.
stand_in=tests/device/metal/stand_in
compile() {
  name=$1
  shift
  printf '#include "%s"\n' "$@" >"$folder/$name.cpp"
  ZIG_GLOBAL_CACHE_DIR=$folder/zig "$python/bin/python" -m ziglang c++ -target aarch64-macos.13.0 -std=c++20 -fblocks -O0 -g0 \
    -Xclang -fno-cxx-modules -fno-sanitize=undefined -Wall -Wextra -Werror -Wno-missing-field-initializers -Wno-nullability-completeness \
    -DFMT_HEADER_ONLY -DKGAUGE_INTERNAL -DKGAUGE_VERSION='""' -I. -Isrc -Iinclude -Ipython \
    -isystem "$folder/libraries/include" -isystem "$build/$stand_in/mlx/include/metal_cpp" -idirafter "$stand_in/include" \
    -isystem "$("$python/bin/python" -m nanobind --include_dir)" \
    -isystem "$("$python/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
    -c "$folder/$name.cpp" -o "$folder/$name.o"
}
sources() { for each; do find "src/$each" -maxdepth 1 -name '*.cpp'; done; }
# shellcheck disable=SC2046
{
  compile lower $(sources base stats search formula device device/build device/cpu device/opencl device/vulkan/absent model launch spec verify measure)
  compile upper $(sources roofline explain run tune gate report cli)
}
compile metal src/device/metal/implementation/*.cpp src/device/metal/*.cpp
compile api src/api/*.cpp
compile python python/native/*.cpp
echo "Every source compiles for macOS."
