#!/bin/sh
# Runs a suite as a Slurm job array, and then merges the shards into FOLDER/results.json and FOLDER/report.html.
# Usage: slurm.sh SHARDS FOLDER [ARGUMENT of kgauge run..]
# Ask for resources in sbatch's own variables, such as SBATCH_GPUS=1 and SBATCH_PARTITION. The nodes must see FOLDER.
set -eu

case ${1:-} in
shard)
  shards=$2 folder=$3 index=$SLURM_ARRAY_TASK_ID
  shift 3
  # With --resume, a task that is preempted or requeued goes on from its last case.
  exec kgauge run --shard "$index/$shards" --resume --json "$folder/shard-$index-of-$shards.json" "$@"
  ;;
merge)
  for file in "$3"/shard-*-of-"$2".json; do
    if [ -f "$file" ] && [ -n "$(find "$3/submitted" -newer "$file")" ]; then
      echo "$file is left from an earlier submission, so its shard failed; see that shard's log" >&2
      exit 2
    fi
  done
  exec kgauge report "$3"/shard-*-of-"$2".json --json "$3/results.json" --html "$3/report.html"
  ;;
'' | *[!0-9]*)
  echo "usage: slurm.sh SHARDS FOLDER [ARGUMENT of kgauge run..]" >&2
  exit 2
  ;;
esac

shards=$1 folder=${2:?name a folder for the results}
shift 2
mkdir -p "$folder"
rm -f "$folder/results.json" "$folder/report.html"
touch "$folder/submitted"
array=$(sbatch --parsable --job-name=kgauge --array="1-$shards" --requeue --open-mode=append \
  --output="$folder/shard-%a.log" "$0" shard "$shards" "$folder" "$@")
# It runs however the shards ended, needs no GPU, and fails if a case is wrong or a shard is missing.
env -u SBATCH_GPUS -u SBATCH_GRES sbatch --job-name=kgauge-report --dependency="afterany:${array%%;*}" \
  --output="$folder/report.log" "$0" merge "$shards" "$folder"
