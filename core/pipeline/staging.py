"""Staging a run's outputs, so that they appear together or not at all, and replace nothing of the user's."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
import time
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..base.checksums import append_checksum
from ..base.errors import TerraSiftError, WriteError
from ..base.file_transaction import FileTransaction, check_writable, create_unique_directory
from ..base.source_files import STYLE_SUFFIX, identify_file, list_source_files
from ..i18n import tr
from ..raster.source import PathLike, close_pooled_datasets
from .output_files import has_same_content, is_generated_file, is_user_sidecar, list_output_paths

STAGING_PREFIX = ".terrasift-"
STALE_AFTER_SECONDS = 2 * 24 * 3600  # only a run that was killed leaves its staging directory behind


class Staging:
    """A context in which each output is written to a hidden directory next to its destination.

    On exit without an error, the outputs and their sidecars replace the earlier ones in one transaction. After an
    error, every existing file is as it was. A file is replaced only if the user named it or TerraSift wrote it,
    and never if an input reaches it.
    """

    def __init__(self) -> None:
        self._directories: dict[Path, Path] = {}  # by destination
        self._sources: set[str] = set()
        self._unresolved_sources: list[str] = []
        self._input_ids: set[Hashable] = set()
        self._named_outputs_by_directory: dict[Path, set[Path]] = {}
        self._obsolete_outputs: list[Path] = []
        self._scratch_directory: Path | None = None
        self._created_directories: list[Path] = []
        self._transaction: FileTransaction | None = None
        self._replaced_paths: dict[Path, Path] = {}  # the destination that each existing file belongs to

    def register_inputs(self, inputs: Iterable[PathLike]) -> None:
        """Protect sources, and the files that they refer to, from the outputs that are staged earlier or later."""
        new_sources = {os.fspath(source) for source in inputs} - self._sources
        self._sources |= new_sources
        self._unresolved_sources += new_sources
        if new_sources and self._replaced_paths and self._resolve_sources():
            for path, destination in self._replaced_paths.items():
                self._check_not_input(path, destination)

    def register_output_directory(self, directory: PathLike, named_outputs: Iterable[PathLike]) -> None:
        """Declare that the workflow chooses the names of the outputs that it stages in `directory`.

        Those replace only files that TerraSift wrote. `named_outputs` are the exceptions, which the user named.
        """
        named = {*self._directories, *(Path(path).resolve() for path in named_outputs)}
        self._named_outputs_by_directory[Path(directory).resolve()] = named

    def stage(self, output: PathLike) -> Path:
        """Return the path at which to write `output`. Files written next to it are committed with it."""
        try:
            destination = self._resolve_destination(Path(output))
            self._check_distinct(destination)
            for path in self._check_replacement(destination, {}):
                self._replaced_paths[path] = destination
        except (OSError, ValueError) as error:
            raise InvalidOutputPathError(Path(output), getattr(error, "strerror", str(error))) from error
        try:
            self._create_directory(destination.parent)
            _remove_stale_directories(destination.parent)
            self._directories[destination] = create_unique_directory(destination.parent, STAGING_PREFIX)
        except OSError as error:
            raise TerraSiftError(
                tr(
                    "The directory {directory} is not writable ({reason}); choose another output directory.",
                    directory=destination.parent,
                    reason=error.strerror,
                )
            ) from error
        _check_file_name(destination, self._directories[destination])
        return self._directories[destination] / destination.name

    def schedule_removal(self, output: Path) -> None:
        """Delete an earlier run's output and its generated sidecars on commit, unless this run reads or rewrites it."""
        self._obsolete_outputs.append(output.parent.resolve() / output.name)

    def make_scratch_path(self, name: str) -> Path:
        """Return a unique path, with the file name `name`, for a file that is deleted on exit.

        It is next to the first output if there is one, because the temporary directory may be in memory.
        """
        if self._scratch_directory is None:
            if self._directories:
                parent = next(iter(self._directories)).parent
                self._scratch_directory = create_unique_directory(parent, STAGING_PREFIX)
            else:
                self._scratch_directory = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX))
        return create_unique_directory(self._scratch_directory, STAGING_PREFIX) / name

    def get_destination(self, staged_path: Path) -> Path:
        """Return the path that a staged file will have after the commit."""
        return next(
            destination
            for destination, directory in self._directories.items()
            if directory == staged_path.parent
        )

    @staticmethod
    def is_private(path: str) -> bool:
        """Return whether a file is in memory, or in a staging or temporary directory of TerraSift."""
        return path.startswith("/vsimem/") or any(
            name.startswith(STAGING_PREFIX) for name in Path(path).parts
        )

    @property
    def is_prepared(self) -> bool:
        """Whether `prepare_commit` has been called."""
        return self._transaction is not None

    def prepare_commit(self) -> None:
        """Move the outputs that were written to their destinations. An error before the exit moves them back."""
        self._transaction = FileTransaction()
        close_pooled_datasets()  # all, since a VRT keeps its sources open
        staged_paths: dict[Path, Path] = {}  # by target
        replaced_paths: list[Path] = []
        for destination, directory in self._directories.items():
            if (directory / destination.name).exists():
                new_files = _finish_staged_files(directory, destination)
                if shared_paths := new_files.keys() & staged_paths.keys():
                    raise DuplicateOutputError(min(shared_paths))
                staged_paths.update(new_files)
                replaced_paths += self._check_replacement(destination, new_files)
        for output in self._obsolete_outputs:
            if os.path.isfile(output) and output not in staged_paths and not self._is_input(output):
                replaced_paths += self._list_obsolete_files(output)
        try:
            for path in replaced_paths:
                if os.path.lexists(path):  # it may be listed twice
                    self._transaction.remove(path)
            for path, staged_path in staged_paths.items():
                self._create_directory(path.parent)
                self._transaction.move(staged_path, path)
        except OSError as error:
            raise WriteError(path, error.strerror or str(error)) from error

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        is_committed = False
        try:
            if error_type is None:
                if not self.is_prepared:
                    self.prepare_commit()
                is_committed = True
        finally:
            try:
                if self._transaction and is_committed:
                    self._transaction.commit()
                elif self._transaction:
                    self._transaction.roll_back()
            finally:
                self._remove_directories()

    def _resolve_destination(self, output: Path) -> Path:
        """Resolve links, except one whose name the user did not choose: that may point to any file."""
        path = output.parent.resolve() / output.name
        return path.resolve() if self._is_named(path) else path

    def _is_named(self, destination: Path) -> bool:
        return destination in self._named_outputs_by_directory.get(destination.parent, [destination])

    def _check_distinct(self, destination: Path) -> None:
        """Reject a path that another output also writes, ignoring letter case as Windows and macOS do."""
        used = {str(path).casefold() for other in self._directories for path in list_output_paths(other)}
        for path in list_output_paths(destination):
            if str(path).casefold() in used:
                raise DuplicateOutputError(path)

    def _check_replacement(self, destination: Path, new_files: Mapping[Path, Path]) -> list[Path]:
        """Return the existing files that an output replaces, or raise an error if one must not be replaced.

        `new_files` has the staged file for each target, and is empty before the output is written.
        """
        paths = list(filter(os.path.lexists, dict.fromkeys([*list_output_paths(destination), *new_files])))
        for path in paths:
            self._check_not_input(path, destination)
        for path in paths:
            _check_replaceable(path)
        user_paths = [path for path in paths if path != destination and is_user_sidecar(path, destination)]
        # Sample data has no marker, and is recognised by comparison with the new file. A report always has one.
        is_decidable = bool(new_files) or destination.suffix == ".html"
        if (
            is_decidable
            and destination in paths
            and not (self._is_named(destination) or is_generated_file(destination))
        ):
            user_paths.insert(0, destination)
        user_paths = [path for path in user_paths if not has_same_content(path, new_files.get(path))]
        if user_paths:
            raise UserContentError(destination, user_paths)
        return paths

    def _list_obsolete_files(self, output: Path) -> list[Path]:
        sidecars = filter(os.path.isfile, list_output_paths(output)[1:])
        paths = [
            output,
            *(path for path in sidecars if not (self._is_input(path) or is_user_sidecar(path, output))),
        ]
        for path in paths:
            _check_replaceable(path)
        return paths

    def _resolve_sources(self) -> bool:
        """Identify the files of the sources that were registered since the last call; return whether any is new.

        This is deferred until an output exists, as it reads VRTs and lists directories.
        """
        previous_count = len(self._input_ids)
        self._input_ids.update(map(identify_file, list_source_files(self._unresolved_sources)))
        self._unresolved_sources.clear()
        return len(self._input_ids) > previous_count

    def _is_input(self, path: Path) -> bool:
        self._resolve_sources()
        return identify_file(path) in self._input_ids

    def _check_not_input(self, path: Path, destination: Path) -> None:
        if not self._is_input(path):
            return
        if path != destination and path.suffix == STYLE_SUFFIX:
            raise TerraSiftError(
                tr(
                    "{path} would replace an input's style; choose another name for the output.",
                    path=destination,
                )
            )
        raise TerraSiftError(tr("{path} is also an input; choose another name for the output.", path=path))

    def _create_directory(self, directory: Path) -> None:
        missing = [path for path in (directory, *directory.parents) if not os.path.lexists(path)]
        self._created_directories += reversed(missing)
        directory.mkdir(parents=True, exist_ok=True)

    def _remove_directories(self) -> None:
        """Delete the staging directories, and the output directories that were created but are still empty."""
        for directory in filter(None, [*self._directories.values(), self._scratch_directory]):
            close_pooled_datasets(directory)
            shutil.rmtree(directory, ignore_errors=True)
        for directory in reversed(self._created_directories):
            with suppress(OSError):
                directory.rmdir()


class DuplicateOutputError(TerraSiftError):
    """Two outputs, or their sidecars, have the same `path`."""

    def __init__(self, path: Path) -> None:
        super().__init__(tr("Two outputs are both {path}; give each its own file.", path=path))


class InvalidOutputPathError(TerraSiftError):
    """The operating system rejects an output's `path`."""

    def __init__(self, path: Path, reason: str | None) -> None:
        super().__init__(
            tr(
                "{path} is not a usable file name ({reason}); choose another name for the output.",
                path=path,
                reason=reason,
            )
        )


class UserContentError(TerraSiftError):
    """Writing `destination` would replace `paths`, which the user did not name and TerraSift did not write."""

    def __init__(self, destination: Path, paths: Iterable[Path]) -> None:
        super().__init__(
            tr(
                "Writing {path} would replace content that TerraSift did not write, in {names}; move or delete "
                "that, or choose another location for the output.",
                path=destination,
                names=", ".join(path.name for path in paths),
            )
        )


def make_temporary_path(name: str) -> Path:
    """Return a unique path, with the file name `name`, that is deleted when the process exits."""
    directory = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory / name


def _finish_staged_files(directory: Path, destination: Path) -> dict[Path, Path]:
    """Add checksums to an output's style and report, and return its files by target, with the main file last."""
    paths = sorted(filter(Path.is_file, directory.rglob("*")), key=lambda path: path.name == destination.name)
    for path in paths:
        if path.suffix.lower() in (STYLE_SUFFIX, ".html"):
            append_checksum(path)
    return {destination.parent / path.relative_to(directory): path for path in paths}


def _check_file_name(destination: Path, staging_directory: Path) -> None:
    """Create a file with the destination's name, so that a name that the file system rejects fails early."""
    probe = staging_directory / destination.name
    try:
        probe.touch()
        if (os.name == "nt" and ":" in destination.name) or not any(staging_directory.iterdir()):
            # On Windows, "a:b.tif" is a stream of the file "a", and "NUL" is a device.
            raise InvalidOutputPathError(destination, tr("the name is reserved"))
        probe.unlink()
    except OSError as error:
        raise InvalidOutputPathError(destination, error.strerror) from error


def _check_replaceable(path: Path) -> None:
    """Raise an error that names the cause if an existing path cannot be replaced."""
    if not path.is_file():
        raise TerraSiftError(
            tr("{path} exists and is not a file; choose another name for the output.", path=path)
        )
    check_writable(path)
    close_pooled_datasets(path)
    try:
        path.rename(path)  # fails on Windows while the file is open
    except OSError as error:
        raise TerraSiftError(
            tr(
                "{path} is in use ({reason}); remove its layer from QGIS and close it in other programs, or "
                "choose another name for the output.",
                path=path,
                reason=error.strerror,
            )
        ) from error


def _remove_stale_directories(parent: Path) -> None:
    for directory in parent.glob(STAGING_PREFIX + "*"):
        try:
            modified_time = max(path.stat().st_mtime for path in [directory, *directory.rglob("*")])
        except OSError:  # its run has just deleted it
            continue
        if time.time() - modified_time > STALE_AFTER_SECONDS:
            shutil.rmtree(directory, ignore_errors=True)
