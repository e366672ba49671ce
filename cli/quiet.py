"""Keeps TensorFlow's start-up messages off the terminal."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator

from calibrant.schemas.errors import CalibrantError


@contextlib.contextmanager
def library_logs_held_back() -> Iterator[None]:
    """Shows standard error only if something unexpected fails.

    Some of the messages come from C++ before any log level applies, hence the file descriptor.
    """
    with tempfile.TemporaryFile() as log, os.fdopen(os.dup(2), "wb") as terminal:
        os.dup2(log.fileno(), 2)
        try:
            yield
        except Exception as error:
            if not isinstance(error, CalibrantError):
                log.seek(0)
                shutil.copyfileobj(log, terminal)
            raise
        finally:
            sys.stderr.flush()
            os.dup2(terminal.fileno(), 2)
