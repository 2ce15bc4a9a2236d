import hashlib
import subprocess
import sys
from pathlib import Path

import pytest
from support.file_server import serve_directory
from terrasift.core.base.feedback import SILENT
from terrasift.processing_provider.dependencies import downloads
from terrasift.processing_provider.dependencies.pip_bootstrap import find_pip


@pytest.mark.optional
def test_python_without_pip_uses_ensurepip_wheel(tmp_path):
    python = tmp_path / "python-without-site"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    pip = find_pip(python, {}, tmp_path, SILENT)

    assert "ensurepip" in pip.parts
    assert subprocess.check_output([python, pip, "--version"], env={}).startswith(b"pip ")


def test_pip_is_downloaded_without_ensurepip_and_apt(qgis, tmp_path, monkeypatch):
    wheel = tmp_path / "served" / "pip-1-py3-none-any.whl"
    wheel.parent.mkdir()
    wheel.write_bytes(b"wheel")
    monkeypatch.setenv("PATH", "")
    with serve_directory(wheel.parent) as url:
        download = downloads.Download(f"{url}/{wheel.name}", hashlib.sha256(b"wheel").hexdigest())
        monkeypatch.setattr(downloads, "PIP", download)
        pip = find_pip(Path("/bin/true"), {}, tmp_path, SILENT)

    assert pip.parent.read_bytes() == b"wheel"
