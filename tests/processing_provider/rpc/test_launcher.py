import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from terrasift.processing_provider.rpc import launcher

SCRIPT = """
import importlib.util, json, os, sys
facts = {"argv": sys.argv[1:], "path": sys.path, "is_customised": "CUSTOMISED" in os.environ}
print(json.dumps({**facts, "finds_site_package": bool(importlib.util.find_spec("site_package"))}))
"""
# As in OSGeo4W, sitecustomize is in site-packages. Setting PREFIXES selects that directory on every platform.
START = "import runpy, site, sys; site.PREFIXES[:] = [sys.argv.pop(1)]; {}"


@pytest.fixture
def launch(tmp_path):
    """Return a function that launches SCRIPT with a given `sitecustomize`, and returns its facts."""

    def run_python(code, *arguments):
        command = [sys.executable, "-S", "-c", START.format(code), tmp_path, *arguments]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output(command, env=environment, text=True).strip()

    def launch_script(sitecustomize):
        site_directory = Path(run_python("print(site.getsitepackages()[-1])"))
        site_directory.mkdir(parents=True)
        (site_directory / "sitecustomize.py").write_text(sitecustomize)
        (site_directory / "site_package.py").touch()
        (tmp_path / "script.py").write_text(SCRIPT)
        code = "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
        return json.loads(run_python(code, launcher.__file__, tmp_path / "script.py", "--option"))

    return launch_script


def test_script_receives_its_arguments(launch):
    assert launch("")["argv"] == ["--option"]


@pytest.mark.skipif(
    Path(os.__file__).with_name("sitecustomize.py").exists(), reason="Debian's sitecustomize takes precedence"
)
def test_sitecustomize_in_site_packages_is_run(launch):
    assert launch("import os; os.environ['CUSTOMISED'] = '1'")["is_customised"]


def test_site_packages_stay_hidden_even_if_sitecustomize_adds_them(launch):
    assert not launch("import os, sys; sys.path.append(os.path.dirname(__file__))")["finds_site_package"]


def test_working_directory_is_not_on_sys_path(launch):
    assert "" not in launch("")["path"]


def test_error_in_sitecustomize_does_not_stop_script(launch):
    assert launch("raise OSError")["argv"] == ["--option"]
