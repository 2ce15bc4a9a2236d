import sys
from importlib.util import find_spec

import pytest
from support.package_index import TINY, PackageIndex
from terrasift.processing_provider.dependencies import directories, downloads, environment


@pytest.fixture
def index(request, tmp_path, monkeypatch):
    """An empty index, which is pip's only source, and an empty profile directory with a non-ASCII path."""
    if find_spec("qgis"):
        request.getfixturevalue("qgis")
    else:  # with Python for Windows, there is no application to have a proxy or to quit
        monkeypatch.setattr(downloads, "get_proxy_environment", lambda variable: {})
        monkeypatch.setattr(environment, "_stop_subprocess_on_quit", lambda: None)
    directory = tmp_path / "index"
    directory.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", directory.as_uri())
    monkeypatch.setattr(directories, "get_profile_directory", lambda: tmp_path / "José 的 profile")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield PackageIndex(directory)
    environment.release_runtime()
    sys.modules.pop(TINY.module, None)
