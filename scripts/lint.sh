#!/bin/sh
# Checks the format and style of all code. Usage: scripts/lint.sh BUILD_FOLDER JOBS
set -eu
build=$1
jobs=$2

git ls-files -z '*.h' '*.c' '*.cpp' '*.cu' '*.cuh' '*.cl' | xargs -0 clang-format --dry-run --Werror

python="$build/python"
[ -x "$python/bin/mypy" ] || {
  python3 -m venv "$python"
  "$python/bin/pip" install --quiet -r scripts/lint-requirements.txt
}
"$python/bin/ruff" check --cache-dir "$python/ruff" .
"$python/bin/ruff" format --cache-dir "$python/ruff" --check .
git ls-files -z '*.py' ':!tests' | xargs -0 "$python/bin/mypy" --strict --cache-dir "$python/mypy"

# Each folder is one unit, which is how it is built, and which parses the large headers once.
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' "$build/compile_commands.json" | grep -v 'embedded_files\|/_deps/' |
  tr '\n' '\0' | xargs -0 -n 1 -P "$jobs" clang-tidy --quiet --config-file=.clang-tidy -p "$build"
# Kernels are compiled at run time, so they are not in that list.
git ls-files -z 'examples/*.cpp' 'suites/*.cpp' 'gallery/*.cpp' 'benchmarks/*.cpp' 'src/*/kernels/*.cpp' |
  xargs -0 -I {} -P "$jobs" clang-tidy --quiet {} -- -std=c++20 -Isrc -include device/cpu/kernels/narrow_floats.h
