import sys
from pathlib import Path

import pytest
from terrasift.core.base.feedback import SILENT
from terrasift.processing_provider.dependencies.interpreter import find_python


@pytest.mark.skipif(sys.platform == "win32", reason="the interpreters are simulated by shell scripts")
@pytest.mark.parametrize(
    ("prefix", "program", "python"),
    [
        ("apps/Python312", "bin/qgis-bin.exe", "apps/Python312/python.exe"),
        ("Contents/MacOS", "Contents/MacOS/QGIS", "Contents/MacOS/bin/python3"),
        ("Contents/Frameworks", "Contents/MacOS/QGIS", "Contents/MacOS/python"),
    ],
)
def test_find_python_handles_windows_and_macos_layouts_without_starting_qgis(
    tmp_path, prefix, program, python
):
    scripts = {
        program: f"touch {tmp_path}/started",
        f"{prefix}/python3": "echo cpython-27 i386",
        python: f'exec {sys.executable} "$@"',
    }
    for name, script in scripts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    assert find_python(tmp_path / prefix, tmp_path / program, SILENT) == tmp_path / python
    assert not (tmp_path / "started").exists()


def test_find_python_finds_running_interpreter_from_prefix(tmp_path):
    python = find_python(Path(sys.exec_prefix), tmp_path / "qgis-bin.exe", SILENT)

    assert python.resolve() == Path(sys.executable).resolve()
