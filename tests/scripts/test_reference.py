import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_reference_page_matches_provider(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "reference.py", tmp_path / "page.md"], check=True)
    stored = (ROOT / "docs" / "algorithms.md").read_text(encoding="utf-8")

    assert stored == (tmp_path / "page.md").read_text(encoding="utf-8"), "run scripts/reference"
