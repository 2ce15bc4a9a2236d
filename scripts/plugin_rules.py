"""Check a plugin's zip against the rules of the QGIS plugin repository. scripts/package runs this.

The rules come from https://plugins.qgis.org/docs/publish and from the upload validator of
qgis/QGIS-Plugins-Website. The repository also tests that each URL responds, which this module does not do.
"""

from __future__ import annotations

import configparser
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

MAX_ARCHIVE_BYTES = 25_000_000
URL_KEYS = ("homepage", "repository", "tracker")
ADDRESS_KEYS = ("email", *URL_KEYS)
REQUIRED_KEYS = ("name", "description", "about", "version", "qgisMinimumVersion", "author", *ADDRESS_KEYS)
REQUIRED_FILES = ("__init__.py", "metadata.txt", "LICENSE")
FORBIDDEN_DIRECTORIES = frozenset({".git", "__MACOSX", "__pycache__"})
BINARY_SUFFIXES = frozenset({".dll", ".dylib", ".exe", ".pyd", ".so"})
_RESERVED_DOMAIN = re.compile(r"(^|\.)(example\.(com|net|org)|example|invalid|localhost|test)$")  # RFC 2606


def find_violations(path: Path) -> list[str]:
    """Return a message for each rule that the zip at `path` breaks."""
    violations = []
    if (byte_count := path.stat().st_size) > MAX_ARCHIVE_BYTES:
        violations.append(f"The zip has {byte_count:,} bytes; expected at most {MAX_ARCHIVE_BYTES:,}.")
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        violations += _check_entry_names(names)
        top_level_names = sorted({name.partition("/")[0] for name in names})
        if len(top_level_names) != 1 or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]+", top_level_names[0]):
            return [
                *violations,
                f"The top level has {top_level_names}; expected one directory whose name is a Python identifier.",
            ]
        filenames = {name.partition("/")[2] for name in names}
        violations += [f"{name} is missing." for name in REQUIRED_FILES if name not in filenames]
        if "metadata.txt" in filenames:
            try:
                violations += _check_metadata(_read_metadata(archive), filenames)
            except (configparser.Error, UnicodeDecodeError) as error:
                violations.append(f"metadata.txt cannot be parsed: {error}")
    return violations


def find_placeholder_keys(path: Path) -> list[str]:
    """Return the metadata keys whose address is in a reserved domain. The zip must have no violations."""
    with zipfile.ZipFile(path) as archive:
        metadata = _read_metadata(archive)
    domains = {"email": metadata["email"].rpartition("@")[2].lower()}
    domains.update({key: urlsplit(metadata[key]).hostname or "" for key in URL_KEYS})
    return [key for key, domain in domains.items() if _RESERVED_DOMAIN.search(domain)]


def _read_metadata(archive: zipfile.ZipFile) -> dict[str, str]:
    """Parse the [general] section as the repository does, with case-sensitive keys and % interpolation."""
    package_name = archive.namelist()[0].partition("/")[0]
    parser = configparser.ConfigParser()
    parser.optionxform = str
    parser.read_string(archive.read(f"{package_name}/metadata.txt").decode("utf-8"))
    return dict(parser.items("general"))


def _check_entry_names(names: list[str]) -> Iterator[str]:
    for name in names:
        path = PurePosixPath(name)
        if ".." in name or path.is_absolute():
            yield f'{name} is absolute or contains ".."; expected a path inside the plugin.'
        elif FORBIDDEN_DIRECTORIES.intersection(path.parts):
            yield f"{name} is in a forbidden directory ({', '.join(sorted(FORBIDDEN_DIRECTORIES))})."
        elif ".pyc" in name or BINARY_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes):
            yield f"{name} is compiled code, which the repository does not accept."


def _check_metadata(metadata: Mapping[str, str], filenames: set[str]) -> Iterator[str]:
    for key in REQUIRED_KEYS:
        if not metadata.get(key):
            yield f"metadata.txt has no value for {key}."
    for key in URL_KEYS:
        if (url := metadata.get(key)) and not re.fullmatch(r"https?://[\w.-]+(:\d+)?([/?#]\S*)?", url):
            yield f'{key}="{url}" is invalid; expected an http or https URL.'
    if (email := metadata.get("email")) and not re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", email):
        yield f'email="{email}" is invalid; expected an email address.'
    if "/" in (author := metadata.get("author", "")):
        yield f'author="{author}" contains a slash.'
    if (icon := metadata.get("icon")) and icon.removeprefix("./") not in filenames:
        yield f'icon="{icon}" is not in the zip.'
