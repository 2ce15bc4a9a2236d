import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "catalogues.py"
SOURCE, CATALOGUE = "core/text.py", "i18n/fr/LC_MESSAGES/terrasift.po"


def run_script(root, *options):
    """Run the script on `root`, and return its standard error."""
    process = subprocess.run(
        [sys.executable, SCRIPT, "--root", root, *options], capture_output=True, text=True
    )
    assert bool(process.returncode) == bool(process.stderr)
    return process.stderr


def replace_text(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def translated_project(tmp_path):
    (tmp_path / "core").mkdir()
    (tmp_path / SOURCE).write_text('tr("{count:,} pixels", count=1)\n')
    assert "not translated" in run_script(tmp_path, "--add", "fr")
    replace_text(tmp_path / CATALOGUE, 'pixels"\nmsgstr ""', 'pixels"\nmsgstr "{count:,} points"')
    assert run_script(tmp_path) == run_script(tmp_path, "--check") == ""
    return tmp_path


@pytest.mark.parametrize(
    ("file", "old", "new", "expected_error"),
    [
        (SOURCE, "\n", '\ntr("New")', "not translated: 'New'"),
        (SOURCE, "tr(", "print(", "no longer used"),
        (SOURCE, 'tr("', 'tr(f"', "needs a literal"),
        (CATALOGUE, "points", "cases", ".mo file is out of date"),
        (CATALOGUE, "{count:,} points", "{compte:,} points", "fields differ"),
        (CATALOGUE, "{count:,} points", "{count:, points", "fields differ"),
    ],
)
def test_check_reports_error(translated_project, file, old, new, expected_error):
    replace_text(translated_project / file, old, new)

    assert expected_error in run_script(translated_project, "--check")
