"""The requests of an algorithm run, and their responses.

This module needs only the standard library, and every value in it can be copied to another process.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Optional, Protocol, TypeVar

from ..base.table import Table
from ..legend import Legend

Response = TypeVar("Response")
FeatureRecord = tuple[list[object], Optional[bytes]]  # the attributes, and the polygon as WKB


class CoreRequest(Generic[Response]):
    """A request whose response has the type `Response`."""


class CoreSession(Protocol):
    """A sequence of requests from one thread to one handler."""

    def send(self, request: CoreRequest[Response]) -> Response:
        """Perform the request and return its response."""

    def close(self) -> None:
        """Release the handler, and discard whatever was not committed."""


@dataclass(frozen=True)
class DownloadEncoder(CoreRequest[None]):
    """Put the oil encoder in the Hugging Face cache."""

    model_id: str


@dataclass(frozen=True)
class RasterReference:
    """A raster file, with what the user has overridden in QGIS.

    Parameters
    ----------
    source : str
        A path or a URL, with any open options as QGIS writes them.
    crs : str, optional
        The CRS that the user assigned, as WKT.
    nodata : mapping
        For each band number, the ranges (minimum, maximum) of additional nodata values.
    ignored_nodata_bands : tuple of int
        The bands whose declared nodata value is valid data.
    style : bytes, optional
        The XML of the layer's renderer, which may name classes.
    """

    source: str
    crs: str | None = None
    nodata: Mapping[int, tuple[tuple[float, float], ...]] = field(default_factory=dict)
    ignored_nodata_bands: tuple[int, ...] = ()
    style: bytes | None = field(default=None, compare=False)


@dataclass(frozen=True)
class PolygonOutput:
    """Polygons that stay with the handler until `FetchFeatures` reads them. `crs` is WKT."""

    columns: Mapping[str, type]
    crs: str | None
    feature_count: int

    def __len__(self) -> int:
        return self.feature_count


@dataclass(frozen=True)
class WorkflowResponse:
    """What a workflow produced.

    Parameters
    ----------
    outputs : dict
        By output id: a number, a text, None, a `Table` or a `PolygonOutput`.
    layer_paths : sequence of Path
        Files to load that are no parameter's destination.
    main_layer_path : Path, optional
        One more such file, to be loaded on top.
    """

    outputs: dict[str, object]
    layer_paths: Sequence[Path] = ()
    main_layer_path: Path | None = None


@dataclass(frozen=True)
class ClassMapSummary:
    """The legend and the areas of a class map.

    `merged_codes` maps a code to that of the class whose name it shares. `has_ellipsoid` is whether the CRS
    locates the map on the Earth.
    """

    legend: Legend
    table: Table
    total_km2: float | None
    desert_km2: float | None
    has_ellipsoid: bool
    merged_codes: Mapping[int, int]


@dataclass(frozen=True)
class StartRun(CoreRequest[None]):
    """Start the run; this is the first request. The fields are those of `Run`."""

    scheduler: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    command: str = ""
    title: str = ""
    author: str = ""
    organisation: str = ""


@dataclass(frozen=True)
class StageOutput(CoreRequest[Path]):
    """Return the path at which to write an output, which `CommitRun` moves to `path`."""

    path: Path


@dataclass(frozen=True)
class CreateScratchPath(CoreRequest[Path]):
    """Return a path for a working file that is removed when the run ends."""

    name: str


@dataclass(frozen=True)
class RegisterInputs(CoreRequest[None]):
    """Raise `TerraSiftError` if an output would replace one of these files."""

    paths: Sequence[str]


@dataclass(frozen=True)
class RunWorkflow(CoreRequest[WorkflowResponse]):
    """Run a workflow. `arguments` pairs each parameter's `argument`, such as "imagery.bands", with its value."""

    workflow: str
    arguments: Sequence[tuple[str, object]]


@dataclass(frozen=True)
class FetchFeatures(CoreRequest[list[FeatureRecord]]):
    """Return the next batch of a `PolygonOutput`, or an empty list after the last."""

    output_id: str


@dataclass(frozen=True)
class BuildWorkbook(CoreRequest[list[tuple[str, Table]]]):
    """Return the name and the table of each sheet of the workbook.

    `labels` has the label of each output by id, in order, and `number_ids` says which are numbers.
    """

    labels: Mapping[str, str]
    number_ids: Sequence[str]


@dataclass(frozen=True)
class MeasureClassMap(CoreRequest[ClassMapSummary]):
    """Measure the classes of a map, using the first half of the progress bar."""

    raster: RasterReference
    pixel_size: float | None
    nodata: int | None


@dataclass(frozen=True)
class FindTrueColourBands(CoreRequest[list[int]]):
    """Return the numbers of a raster's red, green and blue bands, or an empty list if they are unknown."""

    source: str


@dataclass(frozen=True)
class PrepareCommit(CoreRequest[None]):
    """Move the staged outputs to their destinations. Closing the session before `CommitRun` moves them back."""


@dataclass(frozen=True)
class CommitRun(CoreRequest[None]):
    """Move the staged outputs to their destinations for good; this is the last request."""
