"""Finding the local files that reading a data source touches, without opening it with GDAL."""

from __future__ import annotations

import html
import os
import re
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from .checksums import is_generated_style

# Sidecars of GDAL, QGIS and SQLite. The first kind is appended to the file name, and the second replaces its suffix.
APPENDED_SUFFIXES = (".aux.xml", ".ovr", ".msk", ".vat.dbf", ".vat.cpg", "-wal", "-shm", "-journal")
_SUFFIXES_BY_FORMAT = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx"),
    ".tab": (".dat", ".map", ".id", ".ind"),
    ".mif": (".mid",),
    ".gml": (".xsd", ".gfs"),
    ".csv": (".csvt",),
}
STYLE_SUFFIX = ".qml"
DATABASE_SUFFIXES = (".gpkg", ".sqlite")

_NETWORK_SOURCE = re.compile(r"/vsi(curl|s3|gs|az|adls|oss|swift)|\b(https?|ftp|s3|gs|az)://")
# What precedes and follows a path in `/vsizip/{a.zip}/b.tif`, `zip://a.zip!b.tif`, `NETCDF:"a.nc":ndvi` and the like.
_PATH_START = re.compile(r"""^|/vsi\w+/|://(?:/(?=[A-Za-z]:))?|:(?!//)|[,{"']""")
_PATH_END = re.compile(r"""$|[:|?!}"'/\\]""")
_VRT_ROOT = re.compile(r"<(OGR)?VRTData", re.IGNORECASE)
_VRT_SOURCE = re.compile(r"<(?:SourceFilename|SourceDataset|SrcDataSource)\b[^>]*>([^<]+)", re.IGNORECASE)
_LANDSAT_FILE_NAME = re.compile(r'FILE_NAME\w* *= *"([^"]+)"')
_SENTINEL_METADATA = re.compile(r"manifest\.safe|MTD_MSIL\w+\.xml", re.IGNORECASE)
_PRODUCT_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", "_mtl.txt")
_DATASET_DIRECTORY_SUFFIXES = (".gdb", ".zarr")


def identify_file(path: Path) -> Hashable:
    """Return a key that is equal for all paths of one file: through links, and in any letter case that matches."""
    with suppress(OSError):
        status = path.stat()
        if status.st_ino:  # some network drives have no file numbers
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def list_format_sidecars(path: Path) -> list[Path]:
    """List the paths of the further files of a multi-file format, such as a shapefile's .dbf."""
    suffixes = _SUFFIXES_BY_FORMAT.get(path.suffix.lower(), ())
    return [path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix) for suffix in suffixes]


def list_source_files(sources: Iterable[str]) -> set[Path]:
    """Return the existing files that the sources consist of or refer to, at any depth, with their sidecars.

    Parameters
    ----------
    sources : iterable of str
        Paths of files or of directories of products, GDAL connection strings, or QGIS layer sources.
    """
    pending = [path for source in sources for path in _parse_source(source, Path())]
    visited: set[Path] = set()
    while pending:
        path = pending.pop()
        # A VRT may refer to itself. The last component is kept, as sidecars are next to a link, not its target.
        path = Path(os.path.realpath(path.parent), path.name)
        if path not in visited:
            visited.add(path)
            with suppress(OSError):  # the workflow reports an unreadable input, if it needs it
                pending += _iter_references(path)
    files = set(filter(os.path.isfile, visited))
    return files | {sidecar for path in files for sidecar in _iter_sidecars(path)}


def _parse_source(source: str, directory: Path) -> list[Path]:
    """Return the existing paths within a source string, where a relative one starts at `directory`."""
    if _VRT_ROOT.search(source):
        return _parse_vrt(source, directory)
    if not source or _NETWORK_SOURCE.search(source):
        return []
    if os.path.exists(directory / source):
        return [directory / source]
    starts = [match.end() for match in _PATH_START.finditer(source)]
    ends = [match.start() for match in _PATH_END.finditer(source)]
    texts = {source[start:end] for start in starts for end in ends if start < end}
    paths = [directory / text for text in texts | set(map(unquote, texts))]
    return [
        path
        for path in paths
        if os.path.isfile(path)
        or (path.suffix.lower() in _DATASET_DIRECTORY_SUFFIXES and os.path.isdir(path))
    ]


def _parse_vrt(text: str, directory: Path) -> list[Path]:
    sources = {html.unescape(source).strip() for source in _VRT_SOURCE.findall(text)}
    return [
        path for source in sources for base in {directory, Path()} for path in _parse_source(source, base)
    ]


def _iter_references(path: Path) -> Iterator[Path]:
    """Yield the paths that a link, a directory, a VRT or a product's metadata file refers to."""
    if path.is_symlink():
        yield Path(os.path.realpath(path))
    if path.is_dir():
        is_dataset = path.suffix.lower() in _DATASET_DIRECTORY_SUFFIXES
        for child in path.rglob("*"):
            is_product = child.name.lower().endswith(_PRODUCT_SUFFIXES) or _SENTINEL_METADATA.fullmatch(
                child.name
            )
            if is_dataset or is_product:
                yield child
    elif _SENTINEL_METADATA.fullmatch(path.name):
        yield from filter(os.path.isfile, path.parent.glob("*/**/*"))
    elif path.name.lower().endswith("_mtl.txt"):
        yield from map(path.parent.joinpath, _LANDSAT_FILE_NAME.findall(path.read_text("utf-8", "replace")))
    elif _is_vrt(path):
        yield from _parse_vrt(path.read_text("utf-8", "replace"), path.parent)


def _is_vrt(path: Path) -> bool:
    """Recognise a VRT by its content, as GDAL does."""
    # Closing a database would release the POSIX locks that SQLite holds on it in this process.
    if path.suffix.lower() in DATABASE_SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        return _VRT_ROOT.search(file.read(1024).decode("latin-1")) is not None


def _iter_sidecars(path: Path) -> Iterator[Path]:
    appended = [path.with_name(path.name + suffix) for suffix in APPENDED_SUFFIXES]
    yield from filter(os.path.isfile, [*appended, *list_format_sidecars(path)])
    style = path.with_suffix(STYLE_SUFFIX)
    if os.path.isfile(style) and not is_generated_style(style):  # a generated one is never read
        yield style
