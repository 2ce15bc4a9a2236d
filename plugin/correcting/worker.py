"""The thread that sends preview requests to core, so that the GUI never blocks."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...core.base.errors import RunCancelledError, TerraSiftError
from ...core.base.feedback import SILENT
from ...core.preview.results import Point
from ...core.requests.messages import CoreSession
from ...core.requests.preview_messages import ListOilPatches, OpenPreviewScene, PreviewWindow, RefinePreview
from ...core.vector.features import Features
from ...processing_provider.dependencies import environment
from ...processing_provider.rpc.client import SubprocessExitedError


@dataclass(frozen=True)
class PreviewRequest:
    """The inputs of one preview. `outline` has points on the boundary of the view, in the imagery's CRS."""

    scene: OpenPreviewScene
    samples: Features
    field: str
    outline: Sequence[Point]


class PreviewWorker(QObject):
    """Executes preview requests in order. Each request cancels the earlier ones, and signals carry its id."""

    loaded = pyqtSignal()
    view_ready = pyqtSignal(int, object)  # a ViewMap, or None if there is nothing to display
    patches_ready = pyqtSignal(object)  # a list of PatchToReview
    failed = pyqtSignal(int, str)
    scene_progress = pyqtSignal(int, float)  # while imagery is opened, from 0 to 1

    def __init__(self) -> None:
        super().__init__()
        self.latest_request_id = 0
        self._requested_scene: OpenPreviewScene | None = None
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="terrasift-preview")
        self._directory = tempfile.TemporaryDirectory(prefix="terrasift")
        self._paths = (Path(self._directory.name, f"{number}.tif") for number in itertools.count())
        # Only the executor's thread assigns these.
        self._session: CoreSession | None = None
        self._open_scene: OpenPreviewScene | None = None
        self._is_cancelled: Callable[[], bool] = lambda: False

    def load(self) -> None:
        """Open the session, which imports core's packages, and then emit `loaded`."""
        self._submit(self._load)

    def request_preview(self, request: PreviewRequest) -> None:
        """Emit `view_ready` for the draft, if there is one, and then for the final map."""
        self.latest_request_id += 1
        self._requested_scene = request.scene
        self._submit(partial(self._run_preview, self.latest_request_id, request))

    def request_patches(self) -> None:
        """Emit `patches_ready` with the oil patches of the latest preview."""
        self._submit(partial(self._list_patches, self._requested_scene))

    def cancel(self) -> None:
        """Cancel every request."""
        self.latest_request_id += 1
        self._requested_scene = None

    def close(self) -> None:
        """Cancel every request, and release the resources without waiting for the thread."""
        self.cancel()
        self._executor.submit(self._close_session)
        self._executor.submit(self._directory.cleanup)
        self._executor.shutdown(wait=False)

    def _submit(self, task: Callable[[], object]) -> None:
        request_id = self.latest_request_id

        def run_task() -> None:
            try:
                with suppress(RunCancelledError):
                    task()
            except Exception as error:  # the future would hide it
                if isinstance(error, SubprocessExitedError):
                    self._close_session()
                self.failed.emit(request_id, str(error) if isinstance(error, TerraSiftError) else repr(error))

        self._executor.submit(run_task)

    def _load(self) -> None:
        self._ensure_session()
        self.loaded.emit()

    def _run_preview(self, request_id: int, request: PreviewRequest) -> None:
        if request_id != self.latest_request_id:
            return
        session = self._ensure_session()
        if self._open_scene != request.scene:
            self._open_scene = None
            # Only a request for another scene cancels this slow step; new samples or a new view do not.
            self._is_cancelled = lambda: self._requested_scene != request.scene
            session.send(request.scene)
            self._open_scene = request.scene
        self._is_cancelled = lambda: request_id != self.latest_request_id
        view = session.send(PreviewWindow(request.samples, request.field, request.outline, next(self._paths)))
        self.view_ready.emit(request_id, view)
        if view and view.is_draft:
            self.view_ready.emit(request_id, session.send(RefinePreview(next(self._paths))))

    def _list_patches(self, scene: OpenPreviewScene | None) -> None:
        if self._session and scene and scene == self._open_scene:
            self._is_cancelled = lambda: self._requested_scene != scene
            self.patches_ready.emit(self._session.send(ListOilPatches()))

    def _ensure_session(self) -> CoreSession:
        if self._session is None:
            feedback = replace(
                SILENT,
                is_cancelled=lambda: self._is_cancelled(),
                on_progress=lambda fraction: self.scene_progress.emit(self.latest_request_id, fraction),
            )
            # Cancellation is routine here, and must not kill a subprocess that is busy compiling.
            self._session = environment.open_session(
                "preview_handler.PreviewHandler", feedback, kill_on_cancel=False
            )
        return self._session

    def _close_session(self) -> None:
        session, self._session, self._open_scene = self._session, None, None
        if session:
            session.close()
