#!/bin/sh
# Checks the format and style of all code. Usage: scripts/lint.sh BUILD_FOLDER JOBS
set -eu
build=$1
jobs=$2

git ls-files -z '*.h' '*.hpp' '*.c' '*.cpp' '*.cu' '*.cuh' '*.cl' '*.metal' '*.js' |
  xargs -0 clang-format --dry-run --Werror

python="$build/python"
scripts/make-venv.sh "$python" scripts/lint-requirements.txt
"$python/bin/ruff" check --cache-dir "$python/ruff" .
"$python/bin/ruff" format --cache-dir "$python/ruff" --check .
git ls-files -z '*.py' '*.pyi' ':!tests' | xargs -0 "$python/bin/mypy" --cache-dir "$python/mypy"

# Each folder is one unit, which is how it is built, and which parses the large headers once.
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' "$build/compile_commands.json" |
  grep -v 'embedded_files\|/_deps/\|_fuzz\.cpp$' | tr '\n' '\0' | xargs -0 -n 1 -P "$jobs" clang-tidy --quiet --config-file=.clang-tidy -p "$build"
# So are the fuzz targets, each under a name of its own.
for file in "$PWD"/tests/fuzz/*_fuzz.cpp; do
  printf '#undef LLVMFuzzerTestOneInput\n#define LLVMFuzzerTestOneInput %s\n#include "%s"\n' "$(basename "$file" .cpp)" "$file"
done >"$build/fuzz_targets.cpp"
clang-tidy --quiet --config-file=.clang-tidy "$build/fuzz_targets.cpp" -- -std=c++20 -Isrc -Iinclude -Itests -DKGAUGE_INTERNAL \
  -DKGAUGE_VERSION='""'
# Kernels are compiled at run time, so they are not in that list.
git ls-files -z 'examples/*.cpp' ':!examples/metal' 'suites/*.cpp' 'gallery/*.cpp' 'benchmarks/*.cpp' 'src/*/kernels/*.cpp' |
  xargs -0 -I {} -P "$jobs" clang-tidy --quiet {} -- -std=c++20 -Isrc -Iinclude -include device/cpu/kernels/narrow_floats.h
printf '#include "%s"\n' "$PWD"/python/native/*.cpp >"$build/python_native.cpp"
clang-tidy --quiet --config-file=.clang-tidy "$build/python_native.cpp" -- -std=c++20 -Isrc -Iinclude -Ipython -DKGAUGE_INTERNAL -DKGAUGE_VERSION='""' \
  -isystem "$("$python/bin/python" -m nanobind --include_dir)" \
  -isystem "$("$python/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')"
# The Metal backend is built here only for the stand-in, whose folder holds its flags.
metal="$build/tests/device/metal/stand_in"
[ ! -f "$metal/backend.cpp" ] ||
  clang-tidy --quiet --config-file=.clang-tidy -p "$metal" "$metal/backend.cpp" examples/metal/saxpy.cpp
