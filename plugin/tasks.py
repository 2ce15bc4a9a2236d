"""Running an algorithm from a button or a menu entry: in its dialog, or as a background task."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import qgis.utils
from qgis import processing
from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
)
from qgis.PyQt import sip


def open_dialog(algorithm_name: str, parameters: Mapping[str, object]) -> None:
    """Show the dialog of a TerraSift algorithm, with initial values for some parameters."""
    dialog = processing.createAlgorithmDialog(f"terrasift:{algorithm_name}", parameters)
    # Otherwise the Python wrapper, which runs the algorithm, is garbage-collected.
    sip.transferto(dialog, qgis.utils.iface)
    dialog.show()


class _LastErrorFeedback(QgsProcessingFeedback):
    """Feedback that retains only the last error or warning."""

    def __init__(self) -> None:
        super().__init__()
        self.error_message = ""

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.error_message = error

    def pushWarning(self, warning: str) -> None:
        self.error_message = warning


class BackgroundRun:
    """A TerraSift algorithm, started at once as a QGIS task.

    `on_finished` is called with this object, whose `results` are empty if the algorithm failed.
    """

    def __init__(
        self,
        algorithm_name: str,
        parameters: Mapping[str, object],
        on_finished: Callable[[BackgroundRun], object],
    ) -> None:
        self.algorithm = QgsApplication.processingRegistry().algorithmById(f"terrasift:{algorithm_name}")
        self.context = QgsProcessingContext()
        self.context.setProject(QgsProject.instance())
        self.feedback = _LastErrorFeedback()
        self.results: dict[str, object] = {}
        self.is_running = True
        self._on_finished = on_finished
        self._task = QgsProcessingAlgRunnerTask(self.algorithm, parameters, self.context, self.feedback)
        self._task.executed.connect(self._on_executed)
        QgsApplication.taskManager().addTask(self._task)

    def cancel_and_wait(self) -> None:
        """Cancel without calling `on_finished`. It waits, as the task uses the context and the feedback."""
        if self.is_running:
            self._task.executed.disconnect(self._on_executed)
            self._task.cancel()
            while self._task in QgsApplication.taskManager().activeTasks():
                QgsApplication.processEvents()
            self.is_running = False

    def _on_executed(self, succeeded: bool, results: dict[str, object]) -> None:
        self.is_running = False
        self.results = results if succeeded else {}
        self._on_finished(self)
