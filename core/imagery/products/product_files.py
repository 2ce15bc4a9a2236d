"""Access to the files of a product in a directory or an archive."""

from __future__ import annotations

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, cast

from ...base.errors import TerraSiftError
from ...base.feedback import Feedback
from ...base.limits import MAX_PRODUCT_FILE_BYTES, check_limit
from ...i18n import tr

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element  # nosec B405

MAX_METADATA_BYTES = 5_000_000
_CHUNK_BYTES = 2**23


def is_archive(path: Path) -> bool:
    """Return whether `path` is an existing file with a zip or tar extension."""
    return path.is_file() and path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz"))


def get_product_id(name: str) -> str:
    """Return the product id in the name of an archive, a product directory or a Landsat metadata file."""
    return re.sub(r"(?i)(_MTL\.txt|\.SAFE|\.zip|\.tar|\.t?gz)+$", "", name)


def make_damaged_metadata_error(name: str) -> TerraSiftError:
    """Return the error for a metadata file that cannot be parsed."""
    return TerraSiftError(tr("The metadata {name} is damaged; download the product again.", name=name))


class ProductFiles:
    """The files of a downloaded product.

    Parameters
    ----------
    path : Path
        A directory, an archive, or a metadata file in a directory.
    scratch_directory : Path
        The directory that `extract_files` creates for the members of an archive.

    Attributes
    ----------
    names : list of str
        Sorted POSIX paths of the files, relative to the directory or archive.
    """

    def __init__(self, path: Path, scratch_directory: Path, feedback: Feedback) -> None:
        if not path.exists():
            raise TerraSiftError(tr("The product {path} does not exist; check its path.", path=path))
        self._is_archive = is_archive(path)
        self.path = path if path.is_dir() or self._is_archive else path.parent
        self._selected_name = None if self.path == path else path.name
        # One directory can contain many Landsat products.
        self.name = get_product_id(path.name) if path.name.upper().endswith("_MTL.TXT") else self.path.name
        self._scratch_directory, self._feedback = scratch_directory, feedback
        if self._is_archive:
            with self._open_archive() as archive:
                names = archive.namelist() if isinstance(archive, zipfile.ZipFile) else archive.getnames()
        else:
            names = [
                file.relative_to(self.path).as_posix() for file in self.path.rglob("*") if file.is_file()
            ]
        self.names = sorted(name for name in names if not PurePosixPath(name).name.startswith("._"))

    def find_files(self, pattern: str) -> list[str]:
        """Return the names that end with the regular expression `pattern`, ignoring case.

        If the metadata file that the user selected matches, it is the only result.
        """
        matches = [name for name in self.names if re.search(f"(?:{pattern})$", name, re.IGNORECASE)]
        return [self._selected_name] if self._selected_name in matches else matches

    def require_file(self, pattern: str, description: str) -> str:
        """Return the first name that ends with `pattern`, or raise an error that mentions `description`."""
        matches = self.find_files(pattern)
        if not matches:
            raise self.make_missing_file_error(description)
        return matches[0]

    def make_missing_file_error(self, description: str) -> TerraSiftError:
        """Return the error for a product that lacks the described file."""
        return TerraSiftError(
            tr("{name} lacks {file}; download the complete product again.", name=self.name, file=description)
        )

    def read(self, name: str) -> bytes:
        """Read a metadata file, truncated to MAX_METADATA_BYTES."""
        with self._open_file(name) as file:
            return file.read(MAX_METADATA_BYTES)

    def read_xml(self, name: str) -> Element:
        """Parse an XML metadata file and return its root element."""
        from xml.etree.ElementTree import fromstring  # nosec B405  # expat limits entity expansion

        return fromstring(self.read(name))  # nosec B314

    def extract_files(self, names: Sequence[str]) -> dict[str, Path]:
        """Return a file system path for each of `names`, extracting the members of an archive."""
        if not self._is_archive:
            return {name: self.path / name for name in names}
        self._scratch_directory.mkdir()
        paths = {
            name: self._scratch_directory / PurePosixPath(name.replace("\\", "/")).name for name in names
        }
        for index, (name, path) in enumerate(paths.items()):
            with self._open_file(name) as source, path.open("wb") as destination:
                while chunk := source.read(_CHUNK_BYTES):
                    self._feedback.set_progress(index / len(paths))
                    destination.write(chunk)
                    check_limit(
                        destination.tell(), MAX_PRODUCT_FILE_BYTES, tr("bytes"), tr("check the download")
                    )
        return paths

    @contextmanager
    def _open_file(self, name: str) -> Iterator[IO[bytes]]:
        if not self._is_archive:
            with (self.path / name).open("rb") as file:
                yield file
            return
        with self._open_archive() as archive:
            if isinstance(archive, zipfile.ZipFile):
                yield archive.open(name)
            else:
                member = next(member for member in archive if member.name == name)
                yield cast("IO[bytes]", archive.extractfile(member))

    @contextmanager
    def _open_archive(self) -> Iterator[zipfile.ZipFile | tarfile.TarFile]:
        is_zip = self.path.suffix.lower() == ".zip"
        try:
            with zipfile.ZipFile(self.path) if is_zip else tarfile.open(self.path) as archive:
                yield archive
        except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error) as error:
            raise TerraSiftError(
                tr("The archive {name} is damaged or incomplete; download it again.", name=self.path.name)
            ) from error
