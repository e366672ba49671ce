"""Runs the installed command, and Python, as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path


def python(*arguments, cwd=None, stdin=None):
    set_for_tests = ("TF_", "PYTEST", "COLUMNS")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(set_for_tests)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, input=stdin, env=environment, capture_output=True, text=True, check=False
    )


def calibrant(*arguments, cwd=None):
    return python(Path(sys.executable).with_name("calibrant"), *arguments, cwd=cwd)


def bare_model(folder, frame):
    """Returns what `bare_model.py` makes of a frame's raw columns."""
    columns = {
        name: (values.fillna("") if values.dtype == object else values.astype(float)).tolist()
        for name, values in frame.items()
    }
    done = python(Path(__file__).with_name("bare_model.py"), folder, stdin=json.dumps(columns))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
