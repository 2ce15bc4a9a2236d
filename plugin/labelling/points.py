"""The order in which accuracy points are labelled, and the saving of their labels."""

from __future__ import annotations

import random
from collections.abc import Sequence

from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer

from ...core.base.change_scheme import ChangeScheme
from ...core.base.errors import TerraSiftError
from ...core.base.point_columns import DATE_REFERENCES, PIXEL, POINT, REFERENCE, SCHEME, UNSURE
from ...core.i18n import tr
from ...processing_provider.blind_form import read_class_names
from ...processing_provider.value_maps import read_value_map


def describe_required_layer() -> str:
    """Return the message that tells the user which layer to select."""
    return tr('Choose a layer that was made by "Draw points for an accuracy check".')


class PointQueue:
    """The points of a layer from `samplepoints`, in random order.

    Attributes
    ----------
    choices
        The label and the stored value of each class; for a change map, of each class of the dates.
    scheme
        The rule of the change map on which the points were sampled; None for any other map.
    label_fields
        The fields that the user fills in: one for each date if there is a `scheme`, otherwise REFERENCE.
    index
        The position of the current point. It equals the number of points when all are labelled.
    """

    def __init__(self, layer: QgsVectorLayer) -> None:
        self.layer = layer
        self._field_index = layer.fields().indexOf(REFERENCE)
        self.scheme = _read_change_scheme(layer)
        self.label_fields = DATE_REFERENCES if self.scheme else (REFERENCE,)
        self.choices = self._read_choices() if self._field_index >= 0 else []
        if not self.choices:
            raise TerraSiftError(describe_required_layer())
        points = [point for point in layer.getFeatures() if point.hasGeometry()]
        if POINT in layer.fields().names():  # the point numbers were assigned in random order
            points.sort(key=lambda point: str(point[POINT]).zfill(12))
        else:
            random.Random(0).shuffle(points)  # nosec B311
        self._feature_ids = [point.id() for point in points]
        labels = (point[self._field_index] for point in points)
        self._is_labelled = [label == 0 or bool(label) for label in labels]
        self.index = self._find_unlabelled(0)

    def __len__(self) -> int:
        return len(self._feature_ids)

    @property
    def labelled_count(self) -> int:
        return sum(self._is_labelled)

    @property
    def current_point(self) -> QgsFeature | None:
        point = self.layer.getFeature(self._feature_ids[self.index]) if self.index < len(self) else None
        return point if point is not None and point.isValid() else None

    def get_pixel_outline(self, point: QgsFeature) -> QgsGeometry:
        """Return the polygon of a point's pixel; null if it is not stored, or the point was moved or reprojected."""
        has_outline = PIXEL in self.layer.fields().names() and point[PIXEL]
        outline = QgsGeometry.fromWkt(point[PIXEL] if has_outline else "")
        return outline if outline.contains(point.geometry()) else QgsGeometry()

    def save_labels(self, labels: Sequence[str]) -> None:
        """Commit the current point's label for each of `label_fields`, and move to the next unlabelled point."""
        values = dict(zip(self.label_fields, labels))
        if self.scheme:
            values[REFERENCE] = UNSURE if UNSURE in labels else self.scheme.get_change_name(*labels)
        layer, was_editable = self.layer, self.layer.isEditable()
        attributes = {layer.fields().indexOf(name): value for name, value in values.items()}
        is_saved = (
            (was_editable or layer.startEditing())
            and layer.changeAttributeValues(self._feature_ids[self.index], attributes)
            and layer.commitChanges(not was_editable)
        )
        if not is_saved:
            raise TerraSiftError(
                tr("{name} cannot be edited; save a copy as a GeoPackage.", name=layer.name())
            )
        self._is_labelled[self.index] = True
        self.index = self._find_unlabelled(self.index + 1)

    def move_by(self, offset: int) -> None:
        """Move forwards or backwards, stopping at the first and the last point."""
        self.index = min(max(self.index + offset, 0), len(self) - 1)

    def _find_unlabelled(self, start: int) -> int:
        """Return the first unlabelled index from `start`, wrapping around, or the number of points."""
        indices = (*range(start, len(self)), *range(start))
        return next((index for index in indices if not self._is_labelled[index]), len(self))

    def _read_choices(self) -> list[tuple[str, str]]:
        """Read the field's value map, which the user may have extended, or else the classes of the map."""
        if self.scheme:
            return [(name, name) for name in self.scheme.class_names]
        choices = [
            (label, value)
            for label, value in read_value_map(self.layer, self._field_index)
            if value != UNSURE and not str(value).startswith("{")  # QGIS stores NULL as a UUID in braces
        ]
        return choices or [(name, name) for name in read_class_names(self.layer)]


def _read_change_scheme(layer: QgsVectorLayer) -> ChangeScheme | None:
    if not {*DATE_REFERENCES, SCHEME} <= set(layer.fields().names()):
        return None
    return next((ChangeScheme.from_json(point[SCHEME]) for point in layer.getFeatures()), None)
