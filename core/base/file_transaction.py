"""Moving several files into place, completely or not at all."""

from __future__ import annotations

import os
import shutil
import stat
import uuid
from contextlib import suppress
from pathlib import Path

from ..i18n import tr
from .errors import TerraSiftError

BACKUP_PREFIX = "terrasift-backup-"  # not hidden, and never cleaned up: after a crash it has the only copy


class FileTransaction:
    """A sequence of renames that can be undone. A removed file stays in a backup directory until `commit`."""

    def __init__(self) -> None:
        self._moves: list[tuple[Path, Path]] = []
        self._backup_directories: dict[Path, Path] = {}  # by parent

    def remove(self, path: Path) -> None:
        """Move a file into a backup directory next to it."""
        if path.parent not in self._backup_directories:
            self._backup_directories[path.parent] = create_unique_directory(path.parent, BACKUP_PREFIX)
        self.move(path, self._backup_directories[path.parent] / path.name)

    def move(self, source: Path, target: Path) -> None:
        """Rename `source` to `target`, which must not exist."""
        self._moves.append((source, target))  # first, since an interrupt may arrive just after the rename
        try:
            source.replace(target)
        except OSError:
            self._moves.pop()
            raise

    def commit(self) -> None:
        """Delete the backups."""
        for directory in self._backup_directories.values():
            shutil.rmtree(directory, ignore_errors=True)

    def roll_back(self) -> None:
        """Undo the renames in reverse order. If one fails, raise an error that names the remaining backups."""
        failure = None
        while self._moves:
            source, target = self._moves.pop()
            try:
                if os.path.lexists(target):
                    target.replace(source)
            except OSError as error:
                failure = error
        for directory in self._backup_directories.values():
            with suppress(OSError):  # it is not empty
                directory.rmdir()
        if failure and (directories := list(filter(Path.exists, self._backup_directories.values()))):
            raise TerraSiftError(
                tr(
                    "The earlier outputs could not all be restored ({reason}); move them back from {directories}.",
                    reason=failure,
                    directories=", ".join(map(str, directories)),
                )
            )


def check_writable(path: Path) -> None:
    """Raise an error if an existing file is read-only, which a rename or an administrator would ignore."""
    if not (os.access(path, os.W_OK) and path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)):
        raise TerraSiftError(
            tr("{path} is read-only; make it writable, or choose another name for the output.", path=path)
        )


def create_unique_directory(parent: Path, prefix: str) -> Path:
    """Create a directory with a random name and inherited permissions.

    On Windows, files moved out of a `tempfile.mkdtemp` directory would remain inaccessible to other users.
    """
    directory = parent / f"{prefix}{uuid.uuid4().hex[:12]}"
    directory.mkdir()
    return directory
