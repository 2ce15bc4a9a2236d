"""Core's side of a preview session."""

from __future__ import annotations

from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import cast

from ..base.feedback import Feedback
from ..oil.fitting import OilSettings
from ..pipeline.run import Run
from ..pipeline.staging import Staging
from ..preview.land import LandFitter
from ..preview.oil import OilFitter
from ..preview.results import ViewMap
from ..preview.session_run import SessionRun
from ..preview.views import PreviewFit, map_view
from .arguments import to_raster_source
from .messages import CoreRequest, Response
from .preview_messages import ListOilPatches, OpenPreviewScene, PreviewWindow, RefinePreview


class PreviewHandler:
    """A `CoreSession` for the requests in `preview_messages`. It keeps the scene and the last fit."""

    def __init__(self, feedback: Feedback) -> None:
        self._feedback = feedback
        self._resources = ExitStack()
        self._staging = Staging()
        self._fitter: LandFitter | OilFitter | None = None
        self._fit: PreviewFit | None = None
        self._fit_request: PreviewWindow | None = None

    def send(self, request: CoreRequest[Response]) -> Response:
        """Execute a request, and return its response."""
        if isinstance(request, OpenPreviewScene):
            self._open_scene(request)
            return cast(Response, None)
        with self._start_run(replace(self._feedback, on_progress=lambda fraction: None)) as run:
            return cast(Response, self._execute(request, run))

    def close(self) -> None:
        """Release the scene, and delete its scratch files."""
        self._fitter = self._fit = self._fit_request = None
        self._resources.close()

    def _open_scene(self, request: OpenPreviewScene) -> None:
        self.close()
        self._staging = self._resources.enter_context(Staging())
        imagery, options = to_raster_source(request.imagery), request.oil_options
        with self._start_run(self._feedback) as run:
            if options:
                self._fitter = OilFitter(imagery, OilSettings(land=options.land, expects_samples=True), run)
            else:
                self._fitter = LandFitter(imagery, run)

    def _execute(self, request: object, run: Run) -> object:
        if isinstance(request, PreviewWindow) and self._fitter:
            return self._map_window(self._fitter, request, run)
        if isinstance(request, RefinePreview) and self._fit_request and self._fit and self._fit.refine:
            self._fit = self._fit.refine(run)
            return map_view(self._fit, self._fit_request.outline, request.path, run)
        if isinstance(request, ListOilPatches) and isinstance(self._fitter, OilFitter):
            return self._fitter.list_patches(run)
        raise ValueError(f"{type(request).__name__} is not valid in the current state of the preview session")

    def _map_window(self, fitter: LandFitter | OilFitter, request: PreviewWindow, run: Run) -> ViewMap | None:
        previous = self._fit_request
        has_same_samples = previous and (previous.samples, previous.field) == (request.samples, request.field)
        if not (has_same_samples and self._fit and not self._fit.is_draft):
            self._fit = fitter.fit(request.samples, request.field, run)
        self._fit_request = request
        return map_view(self._fit, request.outline, request.path, run) if self._fit else None

    def _start_run(self, feedback: Feedback) -> AbstractContextManager[Run]:
        return SessionRun(feedback, session_staging=self._staging).started()
