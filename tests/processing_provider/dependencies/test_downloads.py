import hashlib
import os

import pytest
from support.file_server import serve_directory
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.base.feedback import SILENT
from terrasift.processing_provider.dependencies.downloads import Download


@pytest.mark.parametrize(
    ("name", "sha256", "reason"),
    [("tool.whl", "0", "checksum mismatch"), ("missing.whl", hashlib.sha256(b"wheel").hexdigest(), "ound")],
    ids=["wrong digest", "not found"],
)
def test_failed_download_reports_reason_and_saves_nothing(qgis, tmp_path, name, sha256, reason):
    served_directory = tmp_path / "served"
    served_directory.mkdir()
    (served_directory / "tool.whl").write_bytes(b"wheel")
    message = f"cannot be downloaded.*{reason}"
    with serve_directory(served_directory) as url, pytest.raises(TerraSiftError, match=message):
        Download(f"{url}/{name}", sha256).save_to(tmp_path, SILENT)

    assert os.listdir(tmp_path) == ["served"]
