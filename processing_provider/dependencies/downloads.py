"""Downloads of the tools that the installer needs, verified against SHA-256 digests."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ...core.base.errors import TerraSiftError
from ...core.base.feedback import Feedback
from ...core.i18n import tr


@dataclass(frozen=True)
class Download:
    """The URL of a file, and its expected digest."""

    url: str
    sha256: str

    def save_to(self, directory: Path, feedback: Feedback) -> Path:
        """Download the file with QGIS's proxy and certificates, and return its path in `directory`."""
        from qgis.core import QgsBlockingNetworkRequest, QgsFeedback
        from qgis.PyQt.QtCore import QUrl
        from qgis.PyQt.QtNetwork import QNetworkRequest

        feedback.info(tr("Downloading {url}", url=self.url))
        request, request_feedback = QgsBlockingNetworkRequest(), QgsFeedback()
        request.downloadProgress.connect(lambda *_: feedback.is_cancelled() and request_feedback.cancel())
        error_code = request.get(QNetworkRequest(QUrl(self.url)), True, request_feedback)
        feedback.check_cancelled()
        content = bytes(request.reply().content())
        if hashlib.sha256(content).hexdigest() != self.sha256:
            is_complete = error_code == QgsBlockingNetworkRequest.ErrorCode.NoError
            reason = tr("SHA-256 checksum mismatch") if is_complete else request.errorMessage()
            raise make_download_error(self.url, reason)
        path = directory / self.url.rpartition("/")[2]
        path.write_bytes(content)
        return path


def get_proxy_environment(variable: str) -> dict[str, str]:
    """Return `{variable: URL}` for the HTTP proxy in QGIS's options, or an empty dict if there is none."""
    from qgis.core import QgsNetworkAccessManager
    from qgis.PyQt.QtNetwork import QNetworkProxy

    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    if proxy.type() not in (QNetworkProxy.ProxyType.HttpProxy, QNetworkProxy.ProxyType.HttpCachingProxy):
        return {}
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    return {variable: f"http://{login}{proxy.hostName()}:{proxy.port()}"}


def make_download_error(name: str, reason: str) -> TerraSiftError:
    """Return the error for a failed download of `name`."""
    return TerraSiftError(
        tr(
            "{name} cannot be downloaded ({reason}); check the connection, and the proxy in QGIS's options.",
            name=name,
            reason=reason,
        )
    )


PIP = Download(  # runs on Python 3.9 and later
    "https://files.pythonhosted.org/packages/44/3c/"
    "d717024885424591d5376220b5e836c2d5293ce2011523c9de23ff7bf068/pip-25.3-py3-none-any.whl",
    "9655943313a94722b7774661c21049070f6bbb0a1516bf02f7c8d5d9201514cd",
)
_MICROMAMBA_URL = "https://conda.anaconda.org/conda-forge/{}/micromamba-2.5.0-1.tar.bz2"
MICROMAMBA = {  # by sys.platform and platform.machine()
    ("darwin", "arm64"): Download(
        _MICROMAMBA_URL.format("osx-arm64"),
        "1fb6b0c237ac6fa07b3d33baa56c08f51316564cd5cfa536d5ff5ecf114efadb",
    ),
    ("darwin", "x86_64"): Download(
        _MICROMAMBA_URL.format("osx-64"), "a3b4390290481d5ea22fe8014cb99c857117013beea05ad95fd9268239e04a26"
    ),
    ("linux", "x86_64"): Download(
        _MICROMAMBA_URL.format("linux-64"), "4ae6e5cdff233616c94d4bb69cf77a572d67b0b227073de12c3aa0ff23795ded"
    ),
}
