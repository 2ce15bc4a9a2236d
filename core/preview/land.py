"""The preview of land classes: a classifier that is retrained whenever the samples change."""

from __future__ import annotations

from functools import partial

from ..desertification.classifier.model import ClassifierModel, ClassifierPredictor
from ..desertification.classifier.training import SCENE_SAMPLE_SIZE, collect_training_data
from ..desertification.classifier.training_data import ALWAYS, CHOOSE, NONE, TrainingData
from ..desertification.method.ga_pso_bp import NetworkTrainer
from ..imagery.scene import Scene
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.run import Run
from ..pipeline.sampling import sample_scene
from ..pipeline.training_sites import TrainingSites
from ..raster.tiling import Tiling
from ..vector.features import Features
from .views import PreviewFit
from .window_cache import WindowCacheReader

SEED = 0
SAMPLE_TILE_SIZE = 256


class _SmallTileScene(Scene):
    """A scene with small tiles, so that those under all samples fit in the cache however dispersed they are."""

    def plan_tiling(self, halo: int = 0, extra_bands: int = 0, tile_size: int | None = None) -> Tiling:
        return super().plan_tiling(halo, extra_bands, tile_size or SAMPLE_TILE_SIZE)


class LandFitter:
    """Trains the classifier of `classify_desertification`, with its default settings and no validation."""

    def __init__(self, imagery: ImageryLike, run: Run) -> None:
        scene = open_scene(imagery, run, with_areas=False)
        self._scene_pixels = sample_scene(scene, SCENE_SAMPLE_SIZE, SEED, run)
        reader = WindowCacheReader(*scene.reader.header, scene.reader)
        self._scene = _SmallTileScene(reader, scene.pixel_areas, scene.metadata)
        self._draft_context = NONE  # a draft uses spatial context if the last final model did

    def fit(self, samples: Features, field: str, run: Run) -> PreviewFit | None:
        """Return a draft that can be refined, or None if `field` has fewer than two classes."""
        if len(set(samples.get_values(field)) - {None}) < 2:
            return None
        [sites] = TrainingSites.from_fields(samples, [field], (), self._scene.grid, run.feedback)
        data = collect_training_data(self._scene, sites, self._scene_pixels, SEED, run)
        model = data.add_context(self._scene, self._draft_context, run, for_draft=True).train_draft_model()
        return self._build_fit(model, refine=partial(self._fit_final_model, data))

    def _fit_final_model(self, data: TrainingData, run: Run) -> PreviewFit:
        data = data.add_context(self._scene, CHOOSE, run)
        self._draft_context = ALWAYS if data.context else NONE
        return self._build_fit(data.build_model(data.train_network(NetworkTrainer(), run.feedback).network))

    def _build_fit(self, model: ClassifierModel, refine: partial[PreviewFit] | None = None) -> PreviewFit:
        return PreviewFit(
            scene=self._scene,
            predictor=ClassifierPredictor(model, refine is None),
            legend=model.legend,
            compute_uncertainty=lambda confidence: 1 - confidence,
            refine=refine,
        )
