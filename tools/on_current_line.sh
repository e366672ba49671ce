#!/usr/bin/env bash
# Runs a command, such as `pytest` or `calibrant run CONFIG`, on the current line of TFX.
#
# That line needs glibc 2.39. On an older Debian or Ubuntu, the command runs in a Debian 13 root
# with this machine's Python. Making the root needs root rights, and happens once.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
venv=$project/.venv-current
root=${XDG_CACHE_HOME:-$HOME/.cache}/calibrant/debian-13

python3 "$project/tools/install.py" "$venv" --line current
export PATH=$venv/bin:$PATH
if (cd "$project/tools" && python -c 'import lines; exit(not lines.this_machine().runs_current)'); then
  exec "$@"
fi

if ! command -v bwrap >/dev/null || ! command -v debootstrap >/dev/null; then
  apt-get update -qq
  apt-get install -y -qq bubblewrap debootstrap >/dev/null
fi
if [ ! -e "$root/.complete" ]; then
  echo "Making a Debian 13 root in $root."
  rm -rf "$root"
  mkdir -p "$root"
  # The libraries are those that a Python built on the older system links to.
  debootstrap --variant=minbase --include=ca-certificates,libstdc++6,libffi8,python3 \
    trixie "$root" >/dev/null
  touch "$root/.complete"
fi

prefix=$(python -c 'import sys; print(sys.base_prefix)')
python_files=(--ro-bind "$prefix" "$prefix")
if [ "$prefix" = /usr ]; then
  interpreter=$(realpath "$venv/bin/python")
  library=$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
  python_files=(--ro-bind "$interpreter" "$interpreter" --ro-bind "$library" "$library")
fi
exec bwrap --bind "$root" / --dev /dev --proc /proc --bind /tmp /tmp "${python_files[@]}" \
  --bind "$project" "$project" --bind "$PWD" "$PWD" --chdir "$PWD" "$@"
