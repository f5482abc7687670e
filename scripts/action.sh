#!/bin/bash
# The body of action.yml. Each of the action's inputs is a variable, such as INPUT_BASE. It runs under macOS's bash 3.2.
set -euo pipefail

source_folder=$(cd "$(dirname "$0")/.." && pwd)
build_folder=${RUNNER_TEMP:-$source_folder}/kgauge-build

# Only the action's own release has wheels of the same code.
install_wheel() {
  [ -n "${ACTION_REF:-}" ] &&
    GH_TOKEN=${ACTION_TOKEN:-} gh release download "$ACTION_REF" --repo "$ACTION_REPOSITORY" --pattern '*.whl' \
      --dir "$build_folder/wheels" --clobber &&
    python3 -m pip install --quiet --no-index --no-deps --upgrade --find-links "$build_folder/wheels" \
      --target "$build_folder/package" kgauge
}

kgauge=${INPUT_KGAUGE:-}
if [ -z "$kgauge" ] && install_wheel; then
  kgauge=$build_folder/package/kgauge/bin/kgauge
elif [ -z "$kgauge" ]; then
  "$source_folder/scripts/install-packages.sh"
  cmake -S "$source_folder" -B "$build_folder"
  cmake --build "$build_folder" --parallel "$(getconf _NPROCESSORS_ONLN)"
  kgauge=$build_folder/kgauge
fi
unset ACTION_TOKEN

if [ -n "${INPUT_MERGE:-}" ]; then
  arguments=(report "$INPUT_MERGE"/*.json)
else
  arguments=(gate)
  for name in base build run manifest threshold; do
    variable=INPUT_$(echo $name | tr '[:lower:]' '[:upper:]')
    if [ -n "${!variable:-}" ]; then arguments+=("--$name" "${!variable}"); fi
  done
fi
while IFS= read -r line; do
  if [ -n "$line" ]; then arguments+=("$line"); fi
done <<<"${INPUT_TARGETS:-}"$'\n'"${INPUT_ARGUMENTS:-}"

exec "$kgauge" "${arguments[@]}"
