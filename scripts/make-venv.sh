#!/bin/sh
# Makes a Python environment, unless it is there with these requirements. Usage: scripts/make-venv.sh FOLDER REQUIREMENTS
set -eu
cmp -s "$2" "$1/requirements.txt" && exit 0
python3 -m venv "$1"
"$1/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$2"
cp "$2" "$1/requirements.txt"
