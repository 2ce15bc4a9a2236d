import socket
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from support.package_index import TINY, install_in_qgis
from terrasift.core.base.errors import RunCancelledError, TerraSiftError
from terrasift.core.base.feedback import SILENT
from terrasift.processing_provider.dependencies import directories, environment, installer
from terrasift.processing_provider.dependencies.commands import run_command
from terrasift.processing_provider.dependencies.requirements import (
    TORCH,
    TORCH_DEPENDENCIES,
    Package,
    import_and_inspect,
)

AFFINE = Package("affine", "affine")


def list_installed_entries():
    return list(directories.get_profile_directory().iterdir())


def test_installer_selects_release_compatible_with_qgis_numpy(index):
    index.publish("numpy", "99.0")
    index.publish(TINY.module, "2.0", ["numpy>=99"])
    index.publish(TINY.module, "1.0", ["numpy"])
    install_in_qgis([TINY])

    assert import_and_inspect(TINY).version == "1.0"
    assert not directories.is_installed_in_profile("numpy")
    assert not list(directories.get_packages_directory().glob("*/numpy*"))


def test_installation_is_last_on_sys_path(index):
    index.publish(TINY.module, "1.0")
    install_in_qgis([TINY])

    assert directories.is_installed_in_profile(TINY.module)
    assert sys.path[-1:] == directories.list_installations(directories.get_shared_directory())


def test_installer_reports_increasing_progress(index):
    index.publish(TINY.module, "1.0")
    progress = []
    install_in_qgis([TINY], replace(SILENT, on_progress=progress.append))

    assert progress and progress == sorted(progress)


def test_installer_rejects_package_that_requires_another_numpy(index):
    index.publish("numpy", "99.0")
    index.publish(TINY.module, "2.0", ["numpy>=99"])
    with pytest.raises(TerraSiftError, match="pip could not install terrasift-tiny"):
        install_in_qgis([TINY])

    assert not list_installed_entries()


def test_torch_installs_sympy_first_on_sys_path(index):
    for module in ("mpmath", "sympy", *(package.module for package in TORCH_DEPENDENCIES)):
        index.publish(module, "99.0")
    index.publish("torch", "2.0", ["setuptools>=999"])
    install_in_qgis([TORCH])

    assert (Path(sys.path[-1]) / "torch").is_dir()
    assert {path.name.split("-")[0] for path in Path(sys.path[0]).iterdir()} == {"mpmath", "sympy"}


def install_private(packages):
    installer.install_private_environment(packages, Path(sys.executable), SILENT, environment.stop_subprocess)


def test_private_environment_accepts_offline_index_with_only_affine_3(index):
    index.publish("attrs", "25.1")
    index.publish("affine", "3.0", ["attrs>=21.3"])
    index.publish(TINY.module, "1.0", ["affine"])
    install_private([TINY])

    assert environment.inspect_package(AFFINE).version == "3.0"


@pytest.mark.parametrize(("attrs_version", "expected_version"), [("23.1", "2.4"), ("23.2", "3.0")])
def test_affine_version_suits_installed_attrs(index, attrs_version, expected_version):
    index.publish("attrs", attrs_version)
    index.publish("affine", "2.4")
    index.publish("affine", "3.0", ["attrs>=21.3"])
    install_private([Package("attrs", "attrs")])
    installer.install_packages([AFFINE], Path(sys.executable), SILENT)

    assert environment.inspect_package(AFFINE).version == expected_version


def test_scratch_paths_are_no_longer_than_installed_paths_on_windows(index, monkeypatch):
    index.publish(TINY.module, "1.0")
    prefixes = []

    def record_prefix(command, *arguments, **options):
        prefixes.append(command[command.index("--prefix") + 1])
        return run_command(command, *arguments, **options)

    monkeypatch.setattr(installer, "run_command", record_prefix)
    install_private([TINY])
    installer.install_packages([TINY], Path(sys.executable), SILENT)

    installed_site = directories.get_private_directory() / "1"
    scratch_sites = [prefix / "Lib" / "site-packages" for prefix in prefixes]
    assert max(len(str(site)) for site in scratch_sites) <= len(str(installed_site))


def test_pip_of_private_environment_runs_sitecustomize(index, tmp_path):
    marker = tmp_path / "customised"
    index.publish("sitecustomize", "1.0", code=f"import sys; open({str(marker)!r}, 'a').write(str(sys.argv))")
    index.publish(TINY.module, "1.0")
    install_private([Package("sitecustomize", "sitecustomize")])
    installer.install_packages([TINY], Path(sys.executable), SILENT)

    assert TINY.name in marker.read_text()


def test_cancelled_installation_leaves_no_files(index):
    index.publish(TINY.module, "1.0")
    progress = []
    feedback = replace(SILENT, on_progress=progress.append, is_cancelled=lambda: bool(progress))
    with pytest.raises(RunCancelledError):
        install_in_qgis([TINY], feedback)

    assert not list_installed_entries()


def test_pip_uses_qgis_proxy(index, monkeypatch):
    from qgis.core import QgsNetworkAccessManager
    from qgis.PyQt.QtNetwork import QNetworkProxy

    requests = []

    def record_one_request(server):
        with server.accept()[0] as client:
            requests.append(client.recv(4096).decode())
            server.close()

    server = socket.create_server(("127.0.0.1", 0))
    port = server.getsockname()[1]
    threading.Thread(target=record_one_request, args=(server,), daemon=True).start()
    monkeypatch.setenv("PIP_FIND_LINKS", f"http://127.0.0.1:{port}/wheels")
    monkeypatch.setenv("PIP_RETRIES", "1")
    manager = QgsNetworkAccessManager.instance()
    manager.setFallbackProxyAndExcludes(
        QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "127.0.0.1", port), [], []
    )
    try:
        with pytest.raises(TerraSiftError, match="cannot be reached"):
            install_in_qgis([TINY])
    finally:
        manager.setFallbackProxyAndExcludes(QNetworkProxy(), [], [])

    # Only a request to a proxy has an absolute URL.
    assert requests[0].startswith(f"GET http://127.0.0.1:{port}/wheels")
