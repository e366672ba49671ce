#!/usr/bin/env bash
# Writes constraints/wide.txt and constraints/current.txt from the .in files beside them.
set -euo pipefail
cd "$(dirname "$0")/../constraints"
compile() { "${UV:-../.venv/bin/uv}" pip compile --quiet --no-annotate --no-header --upgrade "$@"; }

# TFX 1.16 works with its dependencies as they were when it came out. The few that our own
# tools share with it may be newer.
wide=(--python-version 3.10 --python-platform x86_64-manylinux_2_28)
as_released=$(mktemp)
trap 'rm "$as_released"' EXIT
compile "${wide[@]}" --exclude-newer 2025-01-15 wide.in |
  grep -vE '^(click|pydantic|pydantic-core|rich|typing-extensions)==' >"$as_released"
compile "${wide[@]}" -c "$as_released" wide.in common.in dev.in -o wide.txt

compile --python-version 3.11 --python-platform x86_64-manylinux_2_39 \
  current.in common.in dev.in -o current.txt
