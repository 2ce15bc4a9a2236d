"""The exceptions that TerraSift raises."""

from __future__ import annotations

import errno
import os
from pathlib import Path

from ..i18n import tr
from .redaction import redact_secrets

_SPACE_ERROR_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # a full disk, a quota, a limit on file size
_PROBE_BYTES = 2**23


class TerraSiftError(Exception):
    """An error that the user can correct. Its message states the cause and the remedy, with secrets redacted."""

    def __init__(self, message: str) -> None:
        super().__init__(redact_secrets(message))

    def __reduce__(self) -> tuple[object, ...]:
        # Bypass __init__, as a subclass may take other arguments than the message.
        return Exception.__new__, (type(self), *self.args), self.__dict__


class NoValidPixelError(TerraSiftError):
    """The input has no valid pixel in the area of interest."""


class WriteError(TerraSiftError):
    """The output file at `path` could not be written completely.

    GDAL's `reason` seldom reveals a full disk, so the message says so only if a trial write confirms it.
    """

    def __init__(self, path: Path, reason: str) -> None:
        if space_error := _probe_free_space(path):
            message = tr(
                "{name} cannot be written ({reason}); free some disk space or choose another folder.",
                name=path.name,
                reason=space_error.strerror,
            )
        else:
            message = tr("{name} cannot be written ({reason}).", name=path.name, reason=reason)
        super().__init__(message)
        self.path, self.reason = path, reason


class FileAccessError(TerraSiftError):
    """An operation on a file failed with `error`."""

    def __init__(self, error: OSError) -> None:
        if error.errno in _SPACE_ERROR_NUMBERS:
            message = tr(
                "A file could not be read or written ({reason}); check the free disk space and the directory.",
                reason=error,
            )
        else:
            message = tr("A file could not be read or written ({reason}).", reason=error)
        super().__init__(message)


class RunCancelledError(Exception):
    """The user cancelled the run."""


def _probe_free_space(path: Path) -> OSError | None:
    """Return the error that a file next to `path` gets for lack of space when it grows past `path`'s size."""
    import tempfile  # QGIS imports this module at start-up

    if not path.is_absolute():  # the name of a table or an output
        return None
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent) as file:
            file.seek(path.stat().st_size if os.path.isfile(path) else 0)
            file.write(os.urandom(_PROBE_BYTES))
            file.flush()
    except OSError as error:
        return error if error.errno in _SPACE_ERROR_NUMBERS else None
    return None
