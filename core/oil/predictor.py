"""The tuned PCNN with its stimulus, which maps any window of a scene and can be refitted to samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..imagery.scene import PixelBlock, Scene
from ..numerics.slices import PlaneSlices, expand_slices, iter_block_slices
from ..optimisers.interface import Optimiser, Optimum
from ..pipeline.mapping import CLASSES
from ..pipeline.run import LOCAL, Run
from ..pipeline.writing import Arrays
from ..raster.tiling import get_relative_slices, intersect_windows, pad_to_window
from ..vector.features import VectorLike
from .method.hsoa_tuning import DEFAULT_OPTIMUM, CrossEntropyFitness
from .method.pcnn import PCNN, STEP_COUNT
from .method.resampling import resize_planes
from .method.sample_correction import LabelledNodes, NodeGrid, SampleCorrection
from .method.stimulus import to_probability
from .samples import LabelledCells, rasterise_samples
from .scene import OilScene

_LABELLED_LOG_ODDS = 8.0  # the magnitude for a cell that a sample covers
_BLOCK_SIZE = 1024


@dataclass(frozen=True)
class OilPredictor:
    """A predictor of `CLASSES` and "confidence". Map it on its own `scene`, in which SAR land is masked.

    Attributes
    ----------
    oil_scene : OilScene
    scene_type : str
        One of `SCENE_TYPES`.
    log_odds : (rows, columns) array
        The log odds of oil in each cell, before any correction by samples.
    tuning_windows : sequence of slices
        The cells on which the PCNN is tuned.
    optimiser : Optimiser
    seed : int
    nodes : NodeGrid
        The grid on which `correction` is evaluated.
    optimum : Optimum
        The tuned threshold and linking strength.
    published_stimulus : (planes, rows, columns) array or None
        For the published method, the stimulus that replaces `log_odds`.
    scores : (rows, columns) uint8 array or None
        For SAR, each dark patch's score as a percentage, and 0 elsewhere.
    correction : SampleCorrection or None
    labelled_cells : LabelledCells or None
        The cells whose class the samples fix.
    bias : float
        The log odds that the sensitivity adds. `log_odds` includes it already.
    halo : int
        0, because the predictor has all its cells in memory.
    """

    oil_scene: OilScene
    scene_type: str
    log_odds: np.ndarray
    tuning_windows: Sequence[PlaneSlices]
    optimiser: Optimiser
    seed: int
    nodes: NodeGrid
    optimum: Optimum = DEFAULT_OPTIMUM
    published_stimulus: np.ndarray | None = None
    scores: np.ndarray | None = None
    correction: SampleCorrection | None = None
    labelled_cells: LabelledCells | None = None
    bias: float = 0
    halo: int = 0

    @property
    def scene(self) -> Scene:
        """The scene to map."""
        return self.oil_scene.scene

    @property
    def pcnn(self) -> PCNN:
        """The PCNN with the tuned parameters."""
        return PCNN(*self.optimum.point.tolist())

    def with_samples(
        self, samples: VectorLike | None, oil_field: str | None = None, run: Run = LOCAL
    ) -> OilPredictor:
        """Return a predictor corrected by `samples`, which replace any earlier ones. No network is run again.

        Parameters
        ----------
        samples : vectors or None
            Points, lines or polygons. None removes the correction.
        oil_field : str, optional
            The field that is 1 for oil and 0 for background. By default it is "oil"; if there is no such
            field, every sample is oil.
        run : Run, optional
        """
        with run.started() as active_run:
            labelled_cells = rasterise_samples(samples, oil_field, self.oil_scene, active_run)
            if labelled_cells is None:
                return self if self.correction is None else self.with_correction(None, None, active_run)
            correction = self.fit_correction([self.label_nodes(labelled_cells)])
            return self.with_correction(correction, labelled_cells, active_run)

    def label_nodes(self, labelled_cells: LabelledCells) -> LabelledNodes:
        """Select the training nodes that represent labelled cells."""
        return LabelledNodes.from_cells(
            self.nodes,
            rows=labelled_cells.rows,
            columns=labelled_cells.columns,
            is_oil=labelled_cells.is_oil,
            site_ids=labelled_cells.site_ids,
        )

    def fit_correction(self, node_groups: Sequence[LabelledNodes]) -> SampleCorrection:
        """Fit a correction to groups of labelled nodes, which may come from other frames of a flight."""
        embedding_size = 0 if self.nodes.embedding is None else len(self.nodes.embedding)
        return SampleCorrection.fit(
            LabelledNodes.concatenate(node_groups), self.nodes.sample_descriptors(), embedding_size
        )

    def with_correction(
        self, correction: SampleCorrection | None, labelled_cells: LabelledCells | None, run: Run
    ) -> OilPredictor:
        """Return a retuned predictor with this correction and these labelled cells."""
        return replace(self, correction=correction, labelled_cells=labelled_cells).tune(run)

    def build_fitness(self) -> CrossEntropyFitness:
        """Build the cost function on the tuning windows, preferring windows around the oil samples."""
        if self.correction and self.correction.is_rejection_only:  # a new optimum could add oil elsewhere
            return replace(self, correction=None, labelled_cells=None).build_fitness()
        oil_windows = (
            self.labelled_cells.select_oil_windows(self.log_odds.shape) if self.labelled_cells else []
        )
        windows = [*oil_windows, *self.tuning_windows][: max(len(self.tuning_windows), len(oil_windows))]
        return CrossEntropyFitness(
            [self.compute_stimulus(window) for window in windows],
            as_published=self.published_stimulus is not None,
        )

    def tune(self, run: Run) -> OilPredictor:
        """Return a predictor whose threshold and linking strength are optimised for its stimulus."""
        optimum = self.build_fitness().minimise(
            self.optimiser, np.random.default_rng(self.seed), run.feedback
        )
        return replace(self, optimum=optimum)

    def compute_stimulus(self, slices: PlaneSlices) -> np.ndarray:
        """Compute the PCNN's (planes, rows, columns) input for the cells in `slices`, in [0, 1] and 0 at nodata."""
        if self.published_stimulus is not None:
            return self.published_stimulus[(..., *slices)]
        prior = log_odds = self.log_odds[slices].astype(np.float32)
        if self.correction:
            log_odds = self.correction.correct_log_odds(prior, self.nodes, slices) + np.float32(self.bias)
            if self.correction.is_rejection_only:
                log_odds = np.minimum(log_odds, prior)
        if self.labelled_cells:
            cells = self.labelled_cells.crop(slices)
            log_odds[cells.rows, cells.columns] = np.where(
                cells.is_oil, _LABELLED_LOG_ODDS, -_LABELLED_LOG_ODDS
            )
        valid = np.isfinite(self.oil_scene.image[0][slices])
        return (np.maximum(to_probability(log_odds), np.float32(1e-6)) * valid)[None]

    def compute_confidence(self, slices: PlaneSlices) -> np.ndarray:
        """Compute the confidence of the cells in `slices`: half the stimulus, plus 0.5 where the PCNN fires."""
        outer, inner = expand_slices(slices, STEP_COUNT, self.log_odds.shape)
        stimulus = self.compute_stimulus(outer)
        return ((stimulus.mean(axis=0) + self.pcnn.segment(stimulus)) / 2)[inner]

    def segment_cells(self, run: Run) -> np.ndarray:
        """Return the mask of all the cells that are oil."""
        is_oil = np.zeros(self.log_odds.shape, bool)
        blocks = list(iter_block_slices(self.log_odds.shape, _BLOCK_SIZE))
        for block, confidence in zip(blocks, run.local.map(self.compute_confidence, blocks)):
            is_oil[block] = confidence > 0.5
        return is_oil

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return the classes and the confidence of a block of pixels, interpolated from the cells."""
        cells = self.oil_scene.cells
        overlap = intersect_windows(pixels.window, cells.window)
        if overlap is None:
            confidence = np.zeros(pixels.valid.shape, np.float32)
        else:
            slices = expand_slices(cells.to_slices(overlap), 1, cells.shape)[0]
            window, confidence = cells.to_window(slices), self.compute_confidence(slices)
            if cells.cell_size > 1:
                confidence = resize_planes(confidence, (window.height, window.width))
            confidence = pad_to_window(
                confidence[get_relative_slices(overlap, window)], overlap, pixels.window
            )
        return {CLASSES: (confidence > 0.5).astype(np.uint8), "confidence": confidence}
