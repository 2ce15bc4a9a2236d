"""The handler that performs one algorithm run for QGIS."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import singledispatchmethod
from pathlib import Path
from typing import cast

from ..base.errors import RunCancelledError
from ..base.feedback import SILENT, Feedback
from ..base.table import Table
from ..pipeline.opening import open_class_map, open_pixel_areas, open_scene
from ..pipeline.patches.records import iter_record_batches
from ..pipeline.run import Run
from ..pipeline.zonal_areas import measure_areas
from ..report.page import Section
from . import messages
from .arguments import build_arguments, to_raster_source
from .messages import CoreRequest, FeatureRecord, Response
from .outputs import build_response
from .workbook import PolygonResult, build_sheets, is_polygon_result

_ROOT_PACKAGE = __name__.rpartition(".core.")[0]


class RunHandler:
    """A `CoreSession` that keeps a run open from `StartRun` to `CommitRun`.

    QGIS writes its sinks and the workbook to staged paths in between, so all outputs are committed together.
    """

    def __init__(self, feedback: Feedback) -> None:
        self._report_sections: list[Section] = []
        self._run = Run(feedback, on_report=self._report_sections.extend)
        self._exit_stack = ExitStack()
        self._outputs: dict[str, object] = {}
        self._batches: dict[str, Iterator[list[FeatureRecord]]] = {}

    def send(self, request: CoreRequest[Response]) -> Response:
        """Perform the request and return its response. An error ends the run and discards its outputs."""
        with (
            self._exit_stack
        ):  # an error passes through the run, which turns an OSError into a TerraSiftError
            response = self._handle(request)
            self._exit_stack = self._exit_stack.pop_all()
        return cast(Response, response)

    def close(self) -> None:
        """End the run and discard its outputs, unless it was committed."""
        with suppress(RunCancelledError), self._exit_stack:
            raise RunCancelledError

    @singledispatchmethod
    def _handle(self, request: object) -> object:
        raise TypeError(f"RunHandler does not handle {type(request).__name__}")

    @_handle.register(messages.StartRun)
    def _start_run(self, request: messages.StartRun) -> None:
        run = replace(self._run, **vars(request))
        self._run = self._exit_stack.enter_context(run.started())

    @_handle.register(messages.StageOutput)
    def _stage_output(self, request: messages.StageOutput) -> Path:
        return self._run.staging.stage(request.path)

    @_handle.register(messages.CreateScratchPath)
    def _create_scratch_path(self, request: messages.CreateScratchPath) -> Path:
        return self._run.staging.make_scratch_path(request.name)

    @_handle.register(messages.RegisterInputs)
    def _register_inputs(self, request: messages.RegisterInputs) -> None:
        self._run.staging.register_inputs(request.paths)

    @_handle.register(messages.RunWorkflow)
    def _run_workflow(self, request: messages.RunWorkflow) -> messages.WorkflowResponse:
        workflow = getattr(importlib.import_module(_ROOT_PACKAGE), request.workflow)
        result = workflow(**build_arguments(request.arguments), run=self._run)
        response = build_response(request.workflow, result)
        self._outputs = response.outputs
        outputs = {
            output_id: self._open_polygons(output_id, output) if is_polygon_result(output) else output
            for output_id, output in response.outputs.items()
        }
        return replace(response, outputs=outputs)

    def _open_polygons(self, output_id: str, polygons: PolygonResult) -> messages.PolygonOutput:
        """Prepare polygons for `FetchFeatures`, and return their description."""
        self._batches[output_id] = iter_record_batches(polygons)
        return messages.PolygonOutput(dict(polygons.columns), polygons.crs, len(polygons))

    @_handle.register(messages.FetchFeatures)
    def _fetch_features(self, request: messages.FetchFeatures) -> list[FeatureRecord]:
        return next(self._batches[request.output_id], [])

    @_handle.register(messages.BuildWorkbook)
    def _build_workbook(self, request: messages.BuildWorkbook) -> list[tuple[str, Table]]:
        return build_sheets(request, self._outputs, self._report_sections, self._run)

    @_handle.register(messages.MeasureClassMap)
    def _measure_class_map(self, request: messages.MeasureClassMap) -> messages.ClassMapSummary:
        class_map = open_class_map(to_raster_source(request.raster), self._run, request.nodata)
        pixel_areas = open_pixel_areas(class_map.grid, request.pixel_size, self._run)
        areas = measure_areas(class_map, pixel_areas, None, self._run.part(0, 0.5)).whole
        return messages.ClassMapSummary(
            legend=areas.legend,
            table=areas.table,
            total_km2=areas.total_km2,
            desert_km2=areas.desert_km2,
            has_ellipsoid=bool(areas.pixel_areas.ellipsoid),
            merged_codes=dict(class_map.merged_codes),
        )

    @_handle.register(messages.FindTrueColourBands)
    def _find_true_colour_bands(self, request: messages.FindTrueColourBands) -> list[int]:
        with Run(SILENT).started() as run:  # its notes on the imagery do not belong in the user's log
            metadata = open_scene(request.source, run, with_areas=False).metadata
        roles = ("red", "green", "blue")
        if not (metadata.band_numbers and set(roles) <= set(metadata.roles)):
            return []
        return [metadata.band_numbers[metadata.roles[role]] for role in roles]

    @_handle.register(messages.PrepareCommit)
    def _prepare_commit(self, request: messages.PrepareCommit) -> None:
        self._run.feedback.check_cancelled()
        self._run.staging.prepare_commit()

    @_handle.register(messages.CommitRun)
    def _commit_run(self, request: messages.CommitRun) -> None:
        self._exit_stack.close()
