"""A missing or broken package gives a TerraSiftError with the remedy."""

import importlib
import pickle
import subprocess
import sys

import numpy as np
import pytest
from terrasift import Run, TerraSiftError
from terrasift.core.base.packages import convert_import_errors, require_packages

# A new interpreter, in which the module in argv[1] cannot be found, executes the statement in argv[2].
SCRIPT = """
import sys

class Blocker:
    def find_spec(self, name, path, target=None):
        if name == sys.argv[1]:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Blocker())
import terrasift
try:
    exec(sys.argv[2])
except terrasift.TerraSiftError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("module", "statement"),
    [
        ("numpy", "terrasift.fuzzy_cluster"),
        ("onnxruntime", "terrasift.segment_oil"),
        ("onnxruntime", "import terrasift.core.workflows.apply_unet"),
    ],
)
def test_importing_workflow_reports_missing_package(module, statement):
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, module, statement], text=True)

    assert f"pip install {module}" in output


def test_package_that_is_missing_during_run_leaves_no_output(tmp_path, monkeypatch):
    from terrasift import MapOutput, multi_threshold

    monkeypatch.setitem(sys.modules, "jinja2", None)
    output = MapOutput(tmp_path / "map.tif", report=tmp_path / "map.html")
    with pytest.raises(TerraSiftError, match="pip install jinja2"):
        multi_threshold(np.arange(400).reshape(20, 20), output)

    assert not list(tmp_path.iterdir())


def test_package_that_fails_to_load_is_reported_with_reason(tmp_path, monkeypatch):
    (tmp_path / "broken_package.py").write_text("raise ImportError('DLL load failed')")
    monkeypatch.syspath_prepend(tmp_path)

    with pytest.raises(TerraSiftError, match=r"cannot be loaded \(DLL load failed\)"), Run().started():
        importlib.import_module("broken_package")


def test_missing_module_of_terrasift_is_not_converted():
    with pytest.raises(ModuleNotFoundError), convert_import_errors():
        importlib.import_module("terrasift.core.no_such_module")


def test_error_is_picklable_import_error():
    with pytest.raises(ImportError) as caught:
        require_packages("no_such_module")

    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
