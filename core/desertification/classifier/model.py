"""A trained classifier, its JSON file format, and its predictor."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import TerraSiftError
from ...base.limits import MAX_BANDS, MAX_MODEL_BYTES, MAX_TRAINED_CLASSES, check_limit
from ...base.summary import SummaryMixin
from ...i18n import tr
from ...imagery.scene import PixelBlock, Scene
from ...legend import Legend, clean_name
from ...numerics.domain_shift import PERCENTILE_LEVELS, compute_band_percentiles
from ...numerics.radiometry import RadiometricTransform
from ...pipeline.mapping import CLASSES
from ...pipeline.writing import Arrays
from ...raster.source import PathLike
from ..method.context import HALO, MAX_COMPONENTS, ContextExtractor
from ..method.network import Architecture, Network
from .context_sampling import compute_context_cells, remove_area_of_interest

MODEL_TYPE = "terrasift-classifier"
FORMAT_VERSION = 2  # version 2 adds context; a model without it is saved as version 1, for older releases
MAX_HIDDEN_UNITS = 1024
CONFIDENCE = "confidence"  # the key of the predictor's optional output
STRIP_PIXELS = 32_768  # their features fit the CPU cache

JsonObject = dict[str, Any]


@dataclass(frozen=True, repr=False)
class ClassifierModel(SummaryMixin):
    """A trained pixel classifier.

    Attributes
    ----------
    network : Network
        Its inputs are the bands, followed by any context features.
    legend : Legend
        The classes, in the order of the network's outputs.
    band_names : tuple of str
    training_ranges : (band_count, 2) array
        The minimum and maximum of the training samples.
    scene_percentiles : (band_count, len(PERCENTILE_LEVELS)) array
        The distribution of the training scene.
    context : ContextExtractor or None
    pixel_metres : float or None
        The pixel size at which the context was trained, if known.
    """

    summary_fields = ("band_names",)

    network: Network
    legend: Legend
    band_names: tuple[str, ...]
    training_ranges: np.ndarray
    scene_percentiles: np.ndarray
    context: ContextExtractor | None = None
    pixel_metres: float | None = None

    @property
    def ranges(self) -> np.ndarray:
        """Each band's minimum and maximum over the training samples and the scene percentiles."""
        values = np.hstack([self.training_ranges, self.scene_percentiles])
        return np.column_stack([values.min(axis=1), values.max(axis=1)])

    def get_class_codes(self, labels: np.ndarray) -> np.ndarray:
        """Convert the network's 0-based labels to legend codes."""
        codes = np.array(self.legend.codes, self.legend.dtype)
        is_consecutive = (np.diff(codes) == 1).all()
        return labels + codes[:1] if is_consecutive else codes.take(labels)

    def normalise_to_scene(self, scene_pixels: np.ndarray) -> ClassifierModel:
        """Return a model for another scene, whose bands it first matches to the training scene's.

        The linear correction is merged into the network's input scaling, so prediction is no slower.

        Parameters
        ----------
        scene_pixels : (band_count, pixel_count) array
            A random sample of the other scene.
        """
        correction = RadiometricTransform.from_percentiles(
            compute_band_percentiles(scene_pixels), self.scene_percentiles
        )
        gains = np.where(correction.gains > 0, correction.gains, 1)
        offset, scale = self.network.offset.copy(), self.network.scale.copy()
        bands = slice(len(gains))
        offset[bands] = (offset[bands] - correction.offsets) / gains
        scale[bands] = scale[bands] * gains
        return replace(
            self,
            network=replace(self.network, offset=offset, scale=scale),
            context=self.context.with_band_scaling(gains, correction.offsets) if self.context else None,
        )

    def save(self, path: Path) -> None:
        """Write the model as JSON, in the oldest format version that can represent it."""
        hidden_layer, output_layer = self.network.architecture.split_layers(self.network.weights)
        document: JsonObject = {
            "kind": MODEL_TYPE,
            "format_version": 2 if self.context else 1,
            "band_names": self.band_names,
            "legend": self.legend.to_dict(),
            "training_ranges": self.training_ranges.tolist(),
            "scene_percentiles": self.scene_percentiles.tolist(),
            "activation": "sigmoid" if self.network.architecture.sigmoid else "relu",
            "offset": self.network.offset.tolist(),
            "scale": self.network.scale.tolist(),
            "hidden_layer": hidden_layer.tolist(),
            "output_layer": output_layer.tolist(),
        }
        if self.context:
            document["context"] = {
                "projection": self.context.projection.tolist(),
                "pixel_metres": self.pixel_metres,
            }
        path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> ClassifierModel:
        """Read a model file. Raise TerraSiftError if it is missing, malformed or of a newer format."""
        path = Path(path)
        if not path.is_file():
            raise TerraSiftError(tr("The model {path} does not exist; check its path.", path=path))
        check_limit(
            path.stat().st_size, MAX_MODEL_BYTES, tr("bytes"), tr("choose a model that TerraSift saved")
        )
        try:
            document = json.loads(path.read_bytes())
            if document["format_version"] > FORMAT_VERSION:
                raise TerraSiftError(
                    tr("{name} was saved by a newer TerraSift; update the plugin.", name=path.name)
                )
            return cls._from_document(document)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise TerraSiftError(
                tr("{name} is damaged or is not a classifier model; train the model again.", name=path.name)
            ) from error

    @classmethod
    def _from_document(cls, document: JsonObject) -> ClassifierModel:
        legend, band_names = Legend.from_dict(document["legend"]), document["band_names"]
        band_count = len(band_names)
        sigmoid = {"relu": False, "sigmoid": True}[document["activation"]]
        context, pixel_metres = None, None
        if document["format_version"] == 2:
            context, pixel_metres = _parse_context(document["context"], band_count)
        architecture = Architecture(
            input_count=band_count + (context.feature_count if context else 0),
            hidden_count=len(document["hidden_layer"]),
            class_count=len(legend.classes),
            sigmoid=sigmoid,
        )
        if not (
            document["kind"] == MODEL_TYPE
            and document["format_version"] in (1, 2)
            and isinstance(band_names, list)
            and all(isinstance(name, str) and name == clean_name(name) for name in band_names)
            and 0 < band_count <= MAX_BANDS
            and 0 < architecture.hidden_count <= MAX_HIDDEN_UNITS
            and architecture.class_count <= MAX_TRAINED_CLASSES
        ):
            raise ValueError("kind, format_version, band_names or a layer size is invalid")
        return cls(
            network=_parse_network(document, architecture),
            legend=legend,
            band_names=tuple(band_names),
            training_ranges=_parse_array(document, "training_ranges", (band_count, 2)),
            scene_percentiles=_parse_array(
                document, "scene_percentiles", (band_count, len(PERCENTILE_LEVELS))
            ),
            context=context,
            pixel_metres=pixel_metres,
        )


def _parse_context(document: JsonObject, band_count: int) -> tuple[ContextExtractor, float | None]:
    """Parse a model's context extractor and its pixel size in metres."""
    projection = _parse_array(document, "projection", (min(band_count, MAX_COMPONENTS), band_count + 1))
    context = ContextExtractor(projection.astype(np.float32))
    if document["pixel_metres"] is None:
        return context, None
    return context, float(_parse_array(document, "pixel_metres", ()))


def _parse_network(document: JsonObject, architecture: Architecture) -> Network:
    input_count, hidden_count = architecture.input_count, architecture.hidden_count
    hidden_layer = _parse_array(document, "hidden_layer", (hidden_count, input_count + 1))
    output_layer = _parse_array(document, "output_layer", (architecture.class_count, hidden_count + 1))
    return Network(
        architecture,
        weights=np.concatenate([hidden_layer.ravel(), output_layer.ravel()]).astype(np.float32),
        offset=_parse_array(document, "offset", (input_count,)).astype(np.float32),
        scale=_parse_array(document, "scale", (input_count,)).astype(np.float32),
    )


def _parse_array(document: JsonObject, key: str, shape: tuple[int, ...]) -> np.ndarray:
    """Parse a float array, and check its shape and that it is finite in float32."""
    values = np.array(document[key], float)
    if values.shape != shape or not (np.abs(values) < 1e35).all():
        raise ValueError(f"{key} has shape {values.shape}; expected finite values with shape {shape}")
    return values


@dataclass(frozen=True)
class ClassifierPredictor:
    """Applies a classifier to blocks of pixels.

    Attributes
    ----------
    model : ClassifierModel
    with_confidence : bool
        Whether `predict` also returns CONFIDENCE.
    scene : Scene or None
        The scene being mapped. It is required for reading context beyond the area of interest.
    """

    model: ClassifierModel
    with_confidence: bool = False
    scene: Scene | None = None

    @property
    def halo(self) -> int:
        return HALO if self.model.context else 0

    def predict(self, pixels: PixelBlock) -> Arrays:
        """Return class codes and, if requested, the confidence."""
        if self.model.context:
            return self._predict_with_context(self.model.context, pixels)
        return self._predict_features(pixels.values)

    def _predict_features(self, features: np.ndarray) -> Arrays:
        network, shape = self.model.network, features.shape[1:]
        columns = features.reshape(len(features), -1)
        if not self.with_confidence:
            return {CLASSES: self.model.get_class_codes(network.predict_labels(columns)).reshape(shape)}
        labels, confidence = network.predict_with_confidence(columns)
        return {
            CLASSES: self.model.get_class_codes(labels).reshape(shape),
            CONFIDENCE: confidence.reshape(shape),
        }

    def _predict_with_context(self, context: ContextExtractor, pixels: PixelBlock) -> Arrays:
        """Predict in horizontal strips. The halo of the result is 0."""
        if self.scene and self.scene.area and not pixels.valid.all():
            pixels = remove_area_of_interest(self.scene).read(pixels.window)
        cells = compute_context_cells(context, pixels)
        band_count, height, width = pixels.values.shape
        strip_height = max(1, STRIP_PIXELS // width)
        arrays: dict[str, np.ndarray] = {}
        for top in range(HALO, height - HALO, strip_height):
            rows, columns = slice(top, min(top + strip_height, height - HALO)), slice(HALO, width - HALO)
            bands = pixels.values[:, rows, columns]
            features = np.empty((band_count + context.feature_count, *bands.shape[1:]), np.float32)
            features[:band_count] = bands
            cells.interpolate_into(features[band_count:], top, HALO)
            for name, predictions in self._predict_features(features).items():
                if name not in arrays:
                    arrays[name] = np.zeros((height, width), predictions.dtype)
                arrays[name][rows, columns] = predictions
        return arrays
