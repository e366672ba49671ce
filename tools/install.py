"""Installs calibrant and its development tools into a virtual environment, from the lock.

Usage: python3 tools/install.py VENV

The slow part runs only when the lock has changed. The editable install is repeated when a
source file comes or goes, because it links files one by one.
"""

import hashlib
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path
from typing import Iterable, Iterator, Optional, Sequence

import lines

ROOT = Path(__file__).resolve().parent.parent
NOT_INSTALLED = {"tests", "benchmarks", "docs", "tools", "build", "dist", "runs"}


def version_of(python: str) -> Optional[lines.Version]:
    probe = [python, "-c", "import sys; print(*sys.version_info[:2])"]
    answer = subprocess.run(probe, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return tuple(map(int, answer.stdout.split())) if answer.returncode == 0 else None


def candidates(version: lines.Version) -> Iterator[str]:
    """Yields programs that may be this version of Python, on the PATH or under pyenv."""
    name = lines.dotted(version)
    yield from filter(None, [shutil.which("python" + name), sys.executable])
    pyenv = Path(os.environ.get("PYENV_ROOT", str(Path.home() / ".pyenv")))
    yield from map(str, sorted(pyenv.glob(f"versions/{name}.*/bin/python"), reverse=True))


def choose_python() -> str:
    machine = lines.this_machine()
    chosen = os.environ.get("CALIBRANT_PYTHON")
    if chosen:
        version = version_of(chosen) if shutil.which(chosen) else None
        if version is None:
            sys.exit(f"CALIBRANT_PYTHON is {chosen}, which does not run. Name a Python program.")
        objection = lines.objection(machine, version)
        if objection:
            sys.exit(objection)
        return chosen
    for version in lines.pythons_for(machine):
        for python in candidates(version):
            if version_of(python) == version:
                return python
    sys.exit(f"{lines.objection(machine)} Put it on the PATH, or set CALIBRANT_PYTHON to it.")


def run(*command: object) -> None:
    # uv trusts only its own certificates unless told, which fails behind a company's proxy.
    certificates = ssl.get_default_verify_paths().cafile
    environment = {**({"SSL_CERT_FILE": certificates} if certificates else {}), **os.environ}
    if subprocess.run(list(map(str, command)), cwd=str(ROOT), env=environment).returncode:
        sys.exit("The installation failed; the reason is above.")


def run_if_changed(stamp: Path, state: Iterable[str], *commands: Sequence[object]) -> None:
    digest = hashlib.sha256("\n".join(state).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        for command in commands:
            run(*command)
        stamp.write_text(digest)


def installed_files() -> Iterator[str]:
    for folder in sorted(ROOT.iterdir()):
        if (folder / "__init__.py").exists() and folder.name not in NOT_INSTALLED:
            files = (file for file in folder.rglob("*") if "__pycache__" not in file.parts)
            yield from sorted(map(str, files))


def install(venv: Path) -> None:
    python = venv / "bin" / "python"
    if not python.exists():
        run(choose_python(), "-m", "venv", "--clear", venv)
    line = lines.line_of(version_of(str(python)) or ())
    lock = ROOT / "constraints" / f"{line}.txt"
    uv = [venv / "bin" / "uv", "pip", "install", "--quiet", "--python", python]
    run_if_changed(
        venv / "dependencies.stamp",
        [lock.read_text()],
        ["echo", f"Installing the {line} line of TFX into {venv.name} (3 GB, a few minutes)."],
        [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv"],
        # Without bytecode, importing TFX takes four times as long.
        [*uv, "--compile-bytecode", "-r", lock],
    )
    links = list(ROOT.glob("build/__editable__*"))
    project = [*uv, "--no-deps", "--no-build-isolation", "--reinstall", "-e", "."]
    stamp = venv / "project.stamp"
    if not links and stamp.exists():
        stamp.unlink()
    run_if_changed(
        stamp,
        [(ROOT / "setup.py").read_text(), *installed_files()],
        [*project, "-C", "editable_mode=strict"],
    )


if __name__ == "__main__":
    install(Path(sys.argv[1]).resolve())
