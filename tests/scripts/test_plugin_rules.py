import zipfile

import pytest
from terrasift.scripts.plugin_rules import find_placeholder_keys, find_violations

METADATA = """[general]
name=Maps
description=Makes maps
about=Makes maps from imagery
version=1.0
qgisMinimumVersion=3.22
author=A. Author
email=maps@example.org
homepage=https://example.org/maps
repository=https://example.org/maps.git
tracker=https://example.org/maps/issues
icon=./icon.png
"""
FILES = {"maps/metadata.txt": METADATA, "maps/__init__.py": "", "maps/LICENSE": "", "maps/icon.png": ""}


def write_zip(directory, files):
    """Write the entries of `files` whose content is not None, uncompressed."""
    with zipfile.ZipFile(directory / "plugin.zip", "w") as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(name, content)
    return directory / "plugin.zip"


def test_valid_plugin_has_no_violations(tmp_path):
    assert find_violations(write_zip(tmp_path, FILES)) == []


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("maps/LICENSE", None, "LICENSE is missing"),
        ("maps/__init__.py", None, "__init__.py is missing"),
        ("maps/metadata.txt", None, "metadata.txt is missing"),
        ("maps/metadata.txt", b"\xff", "cannot be parsed"),
        ("maps/icon.png", None, 'icon="./icon.png" is not in the zip'),
        ("maps/notes..txt", "", 'contains ".."'),
        ("maps/.git/HEAD", "", "forbidden directory"),
        ("maps/core/__pycache__/kernel.nbi", "", "forbidden directory"),
        ("maps/module.pyc", "", "compiled code"),
        ("maps/libfast.so.1", "", "compiled code"),
        ("maps/FAST.DLL", "", "compiled code"),
        ("README.md", "", "expected one directory"),
    ],
)
def test_invalid_entry_is_reported(tmp_path, name, content, expected):
    (violation,) = find_violations(write_zip(tmp_path, {**FILES, name: content}))
    assert expected in violation


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[general]", "[General]", "cannot be parsed"),
        ("from imagery", "of 100% of an image", "cannot be parsed"),
        ("qgisMinimumVersion", "qgisminimumversion", "no value for qgisMinimumVersion"),
        ("version=1.0", "version=", "no value for version"),
        ("tracker=https://", "tracker=", 'tracker="example.org/maps/issues" is invalid'),
        ("maps@", "", 'email="example.org" is invalid'),
        ("A. Author", "A/B", "contains a slash"),
    ],
)
def test_invalid_metadata_is_reported(tmp_path, old, new, expected):
    files = {**FILES, "maps/metadata.txt": METADATA.replace(old, new)}
    (violation,) = find_violations(write_zip(tmp_path, files))
    assert expected in violation


def test_directory_name_must_be_an_identifier(tmp_path):
    files = {name.replace("maps/", "maps-main/"): content for name, content in FILES.items()}
    (violation,) = find_violations(write_zip(tmp_path, files))
    assert "['maps-main']" in violation


def test_zip_over_25_megabytes_is_reported(tmp_path):
    (violation,) = find_violations(write_zip(tmp_path, {**FILES, "maps/data.bin": bytes(25_000_000)}))
    assert "expected at most 25,000,000" in violation


def test_placeholders_are_addresses_in_reserved_domains(tmp_path):
    metadata = METADATA.replace("homepage=https://example.org", "homepage=https://counterexample.org")
    path = write_zip(tmp_path, {**FILES, "maps/metadata.txt": metadata})
    assert find_placeholder_keys(path) == ["email", "repository", "tracker"]
