#!/bin/bash
# The body of action.yml. Each of the action's inputs is a variable, such as INPUT_BASE.
set -euo pipefail

kgauge=${INPUT_KGAUGE:-}
if [ -z "$kgauge" ]; then
  source_folder=$(cd "$(dirname "$0")/.." && pwd)
  build_folder=${RUNNER_TEMP:-$source_folder}/kgauge-build
  "$source_folder/scripts/install-packages.sh"
  cmake -S "$source_folder" -B "$build_folder"
  cmake --build "$build_folder" --parallel "$(getconf _NPROCESSORS_ONLN)"
  kgauge=$build_folder/kgauge
fi

if [ -n "${INPUT_MERGE:-}" ]; then
  arguments=(report "$INPUT_MERGE"/*.json)
else
  arguments=(gate)
  for name in BASE BUILD RUN MANIFEST THRESHOLD; do
    variable=INPUT_$name
    if [ -n "${!variable:-}" ]; then arguments+=("--${name,,}" "${!variable}"); fi
  done
fi
while IFS= read -r line; do
  if [ -n "$line" ]; then arguments+=("$line"); fi
done <<<"${INPUT_TARGETS:-}"$'\n'"${INPUT_ARGUMENTS:-}"

exec "$kgauge" "${arguments[@]}"
