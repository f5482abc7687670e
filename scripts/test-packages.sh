#!/bin/sh
# Tests kgauge as it is installed, from outside the checkout: as a CMake package, and as a wheel.
# Usage: scripts/test-packages.sh BUILD_FOLDER JOBS [CMAKE_FLAG..]
set -eu
source=$PWD
build=$(cd "$1" && pwd)
jobs=$2
shift 2
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
export KGAUGE_CACHE_DIR="$build/tests/cache"

cmake --install "$build" --prefix "$outside/prefix"
cp -R examples/library "$outside/consumer"
(
  cd "$outside/consumer"
  cmake -S . -B out -DCMAKE_PREFIX_PATH="$outside/prefix"
  cmake --build out --parallel "$jobs"
  out/saxpy --samples 6
  "$outside/prefix/bin/kgauge" check out/saxpy relu --device cpu --axis n=64
  out/experiment | grep 'y\[0\] = 10 in'
)

python="$build/tests/python"
scripts/make-venv.sh "$python" tests/python/requirements.txt
# With the same compiler and generator, ccache has all but the binding.
setting() { sed -n "s/^$1:.*=//p" "$build/CMakeCache.txt"; }
CMAKE_ARGS="-DCMAKE_CXX_COMPILER_LAUNCHER=ccache $*" CXX=$(setting CMAKE_CXX_COMPILER) \
  CMAKE_GENERATOR=$(setting CMAKE_GENERATOR) \
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs "$python/bin/pip" wheel --quiet --no-deps --wheel-dir "$outside" \
  --config-settings=build-dir="$build-wheel" "$source"
cd "$outside"
"$python/bin/pip" uninstall --quiet --yes kgauge 2>/dev/null
"$python/bin/pip" install --quiet ./kgauge-*.whl
"$python/bin/kgauge" check relu --device cpu --axis n=64
if [ "$(uname)" = Linux ] && "$python/bin/kgauge" devices | grep 'built without CUDA'; then exit 1; fi
# Without bytecode, each worker would take ten seconds to import PyTorch.
unset PYTHONDONTWRITEBYTECODE
KGAUGE_SAXPY="$outside/consumer/out/saxpy" CMAKE_PREFIX_PATH="$outside/prefix" PYTHONPYCACHEPREFIX="$build/tests/bytecode" \
  "$python/bin/pytest" --quiet -p no:cacheprovider -p no:kgauge "$source/tests/python"
