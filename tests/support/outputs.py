"""Comparing directories byte for byte, and making files behave as if another program had them open."""

import errno
import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
import rasterio.shutil

USER_STYLE = b"<!DOCTYPE qgis>\n<qgis><!-- the user's colours --></qgis>\n"
USER_AUXILIARY_FILE = b'<PAMDataset>\n<Metadata><MDI key="AUTHOR">the user</MDI></Metadata>\n</PAMDataset>\n'


def read_tree(directory):
    """Return the content of each file below `directory`, and None for each directory, by path."""
    return {path: path.read_bytes() if path.is_file() else None for path in directory.rglob("*")}


def write_nested_vrt(source, path):
    """Write a VRT of a VRT of the raster `source`, and return `path`."""
    inner = path.with_name(f"inner_{path.name}")
    rasterio.shutil.copy(source, inner, driver="VRT")
    path.write_text(
        re.sub(
            r"<SourceFilename.*?>[^<]*", f'<SourceFilename relativeToVRT="1">{inner.name}', inner.read_text()
        )
    )
    return path


@contextmanager
def lock_file(path, is_late=False):
    """Make renaming `path` fail: on Windows by opening it, and elsewhere by raising the same error.

    With `is_late`, the file is locked only after all checks, which rename a file to its own name.
    """
    replace, rename, open_files = Path.replace, Path.rename, []

    def acquire_lock(source):
        if source == path and os.name != "nt":
            raise PermissionError(errno.EACCES, "used by another process", str(path))
        if source == path:
            open_files.append(path.open("rb"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", lambda source, target: acquire_lock(source) or replace(source, target))
        if not is_late:
            patch.setattr(
                Path, "rename", lambda source, target: acquire_lock(source) or rename(source, target)
            )
        try:
            yield
        finally:
            for file in open_files:
                file.close()
