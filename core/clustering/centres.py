"""The sample, predictor, result and report that fuzzy and genetic clustering have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.errors import TerraSiftError
from ..base.summary import SummaryMixin
from ..base.table import Table, make_unique_names
from ..i18n import tr
from ..imagery.scene import PixelBlock, Scene
from ..legend import Legend
from ..metrics.validity import MIN_SEPARATION, compute_pbm_index, compute_silhouette
from ..pipeline.mapping import CLASSES
from ..pipeline.reporting import build_limitations_section
from ..pipeline.results import MapResult
from ..pipeline.run import Run
from ..pipeline.sampling import sample_pairs
from ..pipeline.writing import Arrays
from ..report import charts
from ..report.page import Block, Section, SectionRole
from .method.cluster_count import Partition
from .method.feature_space import FeatureSpace

FIT_SAMPLE_SIZE = 100_000  # pixels that the centres are fitted to
VALIDITY_SAMPLE_SIZE = 25_000  # pixels that the reported PBM and SWC are computed from
SELECTION_SAMPLE_SIZE = 4000  # pixels that the cluster count is selected on


@dataclass(frozen=True)
class NearestCentrePredictor:
    """Assigns each pixel to its nearest centre in `space`. The centres are sorted by brightness."""

    space: FeatureSpace
    centres: np.ndarray
    halo: int = 0

    @property
    def legend(self) -> Legend:
        numbers = range(1, len(self.centres) + 1)
        return Legend.numbered([tr("Cluster {number}", number=number) for number in numbers])

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return cluster codes, starting at 1."""
        labels = self.space.assign_pixels(pixels.columns, self.centres)
        return {CLASSES: labels.reshape(pixels.valid.shape) + np.uint8(1)}


@dataclass(frozen=True, repr=False)
class ClusterResult(SummaryMixin):
    """The result of clustering.

    Attributes
    ----------
    map : MapResult
        The cluster map.
    centres : Table
        One row for each cluster, in the input's units.
    pbm, swc : float or None
        The PBM index and the silhouette width criterion, computed in the input's units.
    """

    summary_fields = ("count", "pbm", "swc", "map")

    map: MapResult
    centres: Table
    pbm: float | None
    swc: float | None

    @property
    def count(self) -> int:
        """The number of clusters."""
        return len(self.centres)


@dataclass(frozen=True)
class ClusterSample:
    """A random sample of a scene's `pixels`, and their projection (`points`) into the feature space."""

    scene: Scene
    pixels: np.ndarray
    space: FeatureSpace
    points: np.ndarray

    @classmethod
    def from_scene(cls, scene: Scene, seed: int, run: Run) -> ClusterSample:
        """Sample a scene, and fit its feature space."""
        pixels, neighbours = sample_pairs(scene, FIT_SAMPLE_SIZE, seed, run)
        space = FeatureSpace.fit(pixels, neighbours)
        return cls(scene, pixels, space, space.project(pixels))

    def build_predictor(self, centres: np.ndarray, min_cluster_count: int) -> NearestCentrePredictor:
        """Build a predictor, darkest centre first. Raise if there are under `min_cluster_count` centres."""
        if len(centres) < min_cluster_count:
            raise TerraSiftError(
                tr(
                    "{name} has too few distinct values for {requested} clusters; request at most {count}.",
                    name=self.scene.name,
                    requested=min_cluster_count,
                    count=len(centres),
                )
            )
        brightness = self.space.to_bands(centres).mean(axis=1)
        return NearestCentrePredictor(self.space, centres[np.argsort(brightness)])

    def build_result(self, predictor: NearestCentrePredictor, map_result: MapResult) -> ClusterResult:
        """Tabulate the centres and compute the validity indices."""
        column_names = make_unique_names(["class", "name", *self.scene.band_names])
        column_types = [int, str, *[float] * len(self.pixels)]
        band_values = self.space.to_bands(predictor.centres).tolist()
        rows = [
            (map_class.code, map_class.name, *values)
            for map_class, values in zip(map_result.areas.legend.classes, band_values)
        ]
        pixels = self.pixels[:, :VALIDITY_SAMPLE_SIZE]
        labels = self.space.assign_pixels(pixels, predictor.centres)
        return ClusterResult(
            map=map_result,
            centres=Table(dict(zip(column_names, column_types)), rows),
            pbm=compute_pbm_index(pixels, labels),
            swc=compute_silhouette(pixels, labels),
        )

    def build_report_sections(self, result: ClusterResult, candidates: Sequence[Partition]) -> list[Section]:
        """Build the report's sections on the centres, and on the cluster counts in `candidates`."""
        band_values = np.array([row[2:] for row in result.centres.rows])
        spectra = charts.plot_spectra(
            result.map.areas.legend.classes, band_values, self.scene.band_names, tr("Centre")
        )
        limitation = tr(
            "Clusters are spectral classes. Their land-cover types must be interpreted by an analyst."
        )
        return [
            build_limitations_section(limitation),
            Section(tr("Cluster centres"), [spectra]),
            Section(
                tr("Number of clusters"), _build_validity_blocks(result, candidates), role=SectionRole.METHOD
            ),
        ]


def _build_validity_blocks(result: ClusterResult, candidates: Sequence[Partition]) -> list[Block]:
    validities = [candidate.validity for candidate in candidates]
    counts = [validity.cluster_count for validity in validities]
    index_curve = charts.Curve("", counts, [validity.index for validity in validities])
    separated_counts = [
        str(validity.cluster_count) for validity in validities if validity.separation > MIN_SEPARATION
    ]
    return [
        Table({tr("Clusters"): int, "PBM": float, "SWC": float}, [(result.count, result.pbm, result.swc)]),
        charts.plot_lines([index_curve], tr("Clusters"), tr("Inverse WB index"), tr("Higher is better.")),
        tr(
            "Cluster counts at which all clusters are well separated: {counts}. Automatic selection takes the "
            "largest of these above 2, or otherwise the count with the highest index.",
            counts=", ".join(separated_counts) or "–",
        ),
    ]
