"""Which line of TFX a Python and a platform can run.

`setup.py` and the installer both ask before anything is installed, so this file keeps to the
standard library and to syntax that an old Python can read.
"""

import platform
import sys
from typing import NamedTuple, Optional, Tuple

Version = Tuple[int, ...]

CURRENT_PYTHONS = ((3, 11), (3, 12), (3, 13))
CURRENT_GLIBC = (2, 39)
WIDE_PYTHON = (3, 10)


class Machine(NamedTuple):
    system: str
    processor: str
    glibc: Version  # Empty where there is none.

    @property
    def runs_current(self) -> bool:
        if (self.system, self.processor) == ("Darwin", "arm64"):
            return True
        return self.processor == "x86_64" and self.glibc >= CURRENT_GLIBC

    @property
    def runs_wide(self) -> bool:
        return self.processor == "x86_64" and (self.system == "Darwin" or bool(self.glibc))

    def __str__(self) -> str:
        glibc = " with glibc " + dotted(self.glibc) if self.glibc else ""
        return f"{self.system} {self.processor}{glibc}"


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def this_machine() -> Machine:
    library, version = platform.libc_ver()
    glibc = tuple(map(int, version.split(".")[:2])) if library == "glibc" else ()
    return Machine(platform.system(), platform.machine(), glibc)


def pythons_for(machine: Machine) -> Tuple[Version, ...]:
    """Returns the Python versions that work on `machine`, the preferred one first."""
    current = CURRENT_PYTHONS if machine.runs_current else ()
    return current + ((WIDE_PYTHON,) if machine.runs_wide else ())


def line_of(python: Version) -> str:
    return "wide" if python == WIDE_PYTHON else "current"


def objection(machine: Machine, python: Version = sys.version_info[:2]) -> Optional[str]:
    """Says why calibrant cannot be installed and what to use instead, or returns None."""
    usable = pythons_for(machine)
    if python in usable:
        return None
    if not usable:
        return (
            f"TFX has no build for {machine}. Use Linux on x86-64 (WSL 2 and containers "
            "count) or macOS."
        )
    return (
        f"TFX has no build for Python {dotted(python)} on {machine}. "
        f"Use Python {' or '.join(map(dotted, usable))}."
    )
