"""Training sites: vector features, labelled by a class field and aligned to a raster grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..base.limits import MAX_TRAINED_CLASSES, check_limit
from ..i18n import tr
from ..legend import Legend
from ..raster.grid import Grid
from ..vector.features import Features, VectorLike
from .labelled_samples import LabelledShapes


@dataclass(frozen=True)
class TrainingSites:
    """Vector features, labelled by one class field."""

    features: Features
    legend: Legend
    labels: LabelledShapes

    @classmethod
    def from_fields(
        cls,
        vectors: VectorLike,
        fields: Sequence[str],
        desert_classes: Sequence[object],
        grid: Grid,
        feedback: Feedback,
    ) -> list[TrainingSites]:
        """Create one set of sites for each class field. All sets share one legend.

        Parameters
        ----------
        vectors : vectors
            Labelled points, lines or polygons.
        fields : sequence of str
            Names of the class fields.
        desert_classes : sequence
            Names or values of the desert classes, in order of increasing severity.
        grid : Grid
            The grid that the geometries are transformed to.
        feedback : Feedback
            Receives a warning about features that the first field does not use.
        """
        features = Features.from_input(vectors)
        columns = [features.get_class_values(field) for field in fields]
        class_values = [value for column in columns for value in column if value is not None]
        if not class_values:
            raise TerraSiftError(tr("No training feature has a class; fill in the class field."))
        legend = features.build_legend(fields[0], class_values)
        check_limit(len(legend.classes), MAX_TRAINED_CLASSES, tr("classes"), tr("check the class field"))
        legend = legend.with_desert(desert_classes)
        sites = [
            cls(features, legend, LabelledShapes.from_features(features, column, legend, grid))
            for column in columns
        ]
        sites[0].labels.warn_about_unused(columns[0], feedback)
        return sites

    def get_feature_id(self, site_index: int) -> str:
        """Return the id of a site's feature, or its 1-based position if it has no id."""
        feature_index = self.labels.shapes.shapes[site_index].feature_index
        return str(self.features.items[feature_index].get("id", feature_index + 1))
