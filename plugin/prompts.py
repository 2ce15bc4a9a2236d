"""The prompt in the message bar that installs missing packages."""

from __future__ import annotations

from qgis.core import Qgis
from qgis.gui import QgisInterface, QgsMessageBarItem
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QMessageBox, QProgressBar, QWidget

from ..core.i18n import tr
from ..core.oil.constants import ENCODER_MODEL_ID
from ..processing_provider.dependencies import directories, environment, requirements
from .docks import create_button
from .tasks import BackgroundRun


class InstallPrompt:
    """A message bar item that installs the essential packages, and then shows the progress and the result."""

    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self._message: QgsMessageBarItem | None = None
        self._run: BackgroundRun | None = None

    def close(self) -> None:
        """Cancel any installation, and remove the message."""
        if self._run:
            self._run.cancel_and_wait()
        self._hide_message()

    def _install(self) -> None:
        self._run = BackgroundRun("checksetup", {"INSTALL": True}, self._on_finished)
        progress_bar = QProgressBar()
        self._run.feedback.progressChanged.connect(
            lambda percent: sip.isdeleted(progress_bar) or progress_bar.setValue(int(percent))
        )
        cancel_button = create_button(tr("Cancel"), self._run.feedback.cancel)
        self._show_message(tr("Installing packages…"), Qgis.MessageLevel.Info, progress_bar, cancel_button)

    def _on_finished(self, run: BackgroundRun) -> None:
        if run.results.get("READY"):
            self._on_installed()
        else:
            self._show_prompt("" if run.feedback.isCanceled() else run.feedback.error_message)

    def _show_message(self, text: str, level: Qgis.MessageLevel, *widgets: QWidget) -> None:
        self._hide_message()
        self._message = message = self._iface.messageBar().createMessage("TerraSift", text)
        for widget in widgets:
            message.layout().addWidget(widget)
        self._iface.messageBar().pushWidget(message, level, 0)

    def _hide_message(self) -> None:
        if self._message is not None and self._message in self._iface.messageBar().items():
            self._iface.messageBar().popWidget(self._message)
        self._message = None

    def show_if_needed(self) -> bool:
        """Return whether packages are missing or outdated, and show the prompt unless they are being installed."""
        is_needed = bool(_find_unsatisfied_essentials())
        if is_needed and not (self._run and self._run.is_running):
            self._show_prompt()
        return is_needed

    def _show_prompt(self, error_message: str = "") -> None:
        missing = _find_unsatisfied_essentials()
        if not (error_message or missing):  # cancelled after the installation had completed
            self._on_installed()
            return
        text = error_message or tr(
            "Python packages are needed: {names}.", names=requirements.format_names(missing)
        )
        level = Qgis.MessageLevel.Critical if error_message else Qgis.MessageLevel.Warning
        self._show_message(text, level, create_button(tr("Install…"), self._request_confirmation))

    def _request_confirmation(self) -> None:
        question = tr(
            "Download {names}, and their dependencies, from the Python Package Index into this directory?\n\n"
            "{directory}\n\nThey take up to 1 GB, including a Python from conda-forge if QGIS's cannot run them. "
            "The QGIS installation is not modified. The oil encoder {encoder} (88 MB) is downloaded too, from the "
            "Hugging Face hub.",
            encoder=ENCODER_MODEL_ID,
            names=requirements.format_names(_find_unsatisfied_essentials()),
            directory=directories.get_profile_directory(),
        )
        if (
            QMessageBox.question(self._iface.mainWindow(), "TerraSift", question)
            == QMessageBox.StandardButton.Yes
        ):
            self._install()

    def _on_installed(self) -> None:
        text = tr("TerraSift is ready. Try Raster > TerraSift > Load sample data.")
        self._show_message(text, Qgis.MessageLevel.Success)


def _find_unsatisfied_essentials() -> list[requirements.Package]:
    return environment.find_unsatisfied_packages(requirements.ESSENTIAL)
