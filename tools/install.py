"""Installs calibrant and its development tools into a virtual environment, from the lock.

The slow part runs only when the lock has changed. The editable install is repeated when a
source file comes or goes, because it links files one by one.
"""

import argparse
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
CURRENT_LINUX = lines.Machine("Linux", "x86_64", lines.CURRENT_GLIBC)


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


def choose_python(machine: lines.Machine, versions: Sequence[lines.Version]) -> str:
    chosen = os.environ.get("CALIBRANT_PYTHON")
    if chosen:
        version = version_of(chosen) if shutil.which(chosen) else None
        if version is None:
            sys.exit(f"CALIBRANT_PYTHON is {chosen}, which does not run. Name a Python program.")
        objection = lines.objection(machine, version)
        if objection:
            sys.exit(objection)
        return chosen
    for version in versions:
        for python in candidates(version):
            if version_of(python) == version:
                return python
    if not versions:
        sys.exit(lines.objection(machine))
    sys.exit(
        f"On {machine}, TFX needs Python {' or '.join(map(lines.dotted, versions))}, and none "
        "was found. Install one, and put it on the PATH or set CALIBRANT_PYTHON to it."
    )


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


def source_files() -> Iterator[str]:
    for package in sorted(ROOT.glob("*/__init__.py")):
        files = package.parent.rglob("*")
        yield from sorted(str(file) for file in files if "__pycache__" not in file.parts)


def install(venv: Path, line: Optional[str]) -> None:
    """With `line`, installs that line even where it can run only inside a newer root."""
    machine = lines.this_machine()
    foreign = line == "current" and not machine.runs_current
    if foreign:
        machine = CURRENT_LINUX
        os.environ["CALIBRANT_FOR_ANOTHER_MACHINE"] = "1"
    python = venv / "bin" / "python"
    if not (venv / "bin" / "pip").exists():
        versions = [v for v in lines.pythons_for(machine) if line in (None, lines.line_of(v))]
        run(choose_python(machine, versions), "-m", "venv", venv)
    version = version_of(str(python)) or ()
    if lines.objection(machine, version):
        sys.exit(f"{lines.objection(machine, version)} Remove {venv} to have it made again.")
    line = lines.line_of(version)
    lock = ROOT / "constraints" / f"{line}.txt"
    uv = [venv / "bin" / "uv", "pip", "install", "--quiet", "--python", python]
    platform = ["--python-platform", "x86_64-manylinux_2_39"] if foreign else []
    run_if_changed(
        venv / "dependencies.stamp",
        [lock.read_text()],
        ["echo", f"Installing the {line} line of TFX into {venv.name} (3 GB, a few minutes)."],
        [python, "-m", "pip", "install", "-qq", "--disable-pip-version-check", "uv"],
        # Without bytecode, importing TFX takes four times as long.
        [*uv, *platform, "--compile-bytecode", "-r", lock],
    )
    stamp = venv / "project.stamp"
    if stamp.exists() and not list(ROOT.glob("build/__editable__*")):
        stamp.unlink()
    project = ["--no-deps", "--no-build-isolation", "--reinstall", "-e", "."]
    run_if_changed(
        stamp,
        [(ROOT / "setup.py").read_text(), *source_files()],
        [*uv, *project, "-C", "editable_mode=strict"],
        [python, "-m", "compileall", "-q", "build"],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument(
        "--line", choices=["current", "wide"], help="by default the newest that runs"
    )
    arguments = parser.parse_args()
    install(arguments.venv.resolve(), arguments.line)
