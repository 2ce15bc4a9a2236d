"""Credentials in a raster's URL never appear in outputs, logs or errors."""

import traceback

import pytest
import terrasift
from support.file_server import serve_directory
from support.rasters import make_class_blobs, simulate_imagery, write_raster
from terrasift.core.base.redaction import redact_secrets

SECRET = "s3cr3t/Zx9"
URL_SUFFIXES = [f"?sv=2020&sig={SECRET}", f"|credential:AWS_SECRET_ACCESS_KEY={SECRET}"]
TEXTS_WITH_PASSWORD = [
    "https://user:hunter2@host/a.tif",
    "'https://host/a.tif?token=hunter2' is absent.",
    "PG:dbname=a password='hunter2 x'",
    "/vsicurl?header.Authorization=hunter2&url=https://host/a.tif",
    "a.tif?sig=hunter2",
]


def contains_secret(text):
    return any(segment in text for segment in SECRET.split("/"))


@pytest.mark.parametrize("suffix", URL_SUFFIXES)
def test_outputs_and_log_omit_credentials(process, tmp_path, suffix):
    write_raster(tmp_path / "scene.tif", simulate_imagery(make_class_blobs((60, 60), 3)))
    map_path, report_path = tmp_path / "map.tif", tmp_path / "report.html"
    with serve_directory(tmp_path) as url:
        results = process(
            "fuzzycluster",
            INPUT=f"/vsicurl/{url}/scene.tif{suffix}",
            CLUSTERS=3,
            OUTPUT=map_path,
            REPORT=report_path,
        )
    report = report_path.read_text()
    assert "scene.tif</h1>" in report
    assert not contains_secret(report)
    assert not contains_secret(results.log)
    assert not contains_secret(map_path.read_bytes().decode("latin-1"))


@pytest.mark.parametrize("suffix", URL_SUFFIXES)
def test_read_error_omits_credentials(tmp_path, suffix):
    with (
        serve_directory(tmp_path) as url,
        pytest.raises(terrasift.TerraSiftError, match="cannot be read") as error,
    ):
        terrasift.fuzzy_cluster(f"/vsicurl/{url}/missing.tif{suffix}")
    assert not contains_secret("".join(traceback.format_exception(error.type, error.value, None)))


@pytest.mark.parametrize("text", TEXTS_WITH_PASSWORD)
def test_redact_secrets_removes_password(text):
    assert "hunter2" not in redact_secrets(text)


@pytest.mark.parametrize("text", TEXTS_WITH_PASSWORD)
def test_redact_secrets_is_idempotent(text):
    assert redact_secrets(redact_secrets(text)) == redact_secrets(text)
