"""Polygons that overwrite the classes of a map."""

from __future__ import annotations

import numpy as np

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from ..legend import make_label_key
from ..pipeline.labelled_samples import LabelledShapes
from ..raster.grid import Grid
from ..raster.shapes import POLYGON, ShapeIndex
from ..vector.features import Features
from .recoding import Recoding


def read_corrections(
    features: Features, field: str, recoding: Recoding, *, grid: Grid, feedback: Feedback
) -> tuple[Recoding, LabelledShapes]:
    """Return `recoding` extended with any new classes in `field`, and the polygons labelled with their new codes."""
    values = features.get_class_values(field)
    shapes = [
        shape
        for shape in ShapeIndex.from_features(features, grid).shapes
        if values[shape.feature_index] is not None
    ]
    if any(shape.geometry_type != POLYGON for shape in shapes):
        raise TerraSiftError(
            tr("{name} must be polygons; buffer points and lines first.", name="CORRECTIONS")
        )
    if values and not shapes:
        raise TerraSiftError(
            tr(
                'No polygon in CORRECTIONS has a class in "{field}" and overlaps the map; check the field and both CRSs.',
                field=field,
            )
        )
    labels = [values[shape.feature_index] for shape in shapes]
    recoding = recoding.with_added_classes(labels, feedback)
    label_keys = [make_label_key(label) for label in labels]
    codes = {key: recoding.find_code(key) for key in set(label_keys)}
    corrections = LabelledShapes(ShapeIndex(shapes), np.array([codes[key] for key in label_keys], np.int32))
    corrections.warn_about_unused(values, feedback)
    return recoding, corrections
