"""Composing a print layout from a class map, its areas and optional imagery and zones."""

from __future__ import annotations

from itertools import count

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ...core.i18n import tr
from ...core.requests.messages import ClassMapSummary
from .labels import count_present_classes, format_legend_labels, format_sources, format_summary
from .layers import build_class_layer, find_background_codes
from .page_layout import PageLayout
from .projection import choose_print_crs, has_true_scale

MAX_CLASSES_WITH_INSET = 20
# With more classes than these, each legend label has one line instead of two.
MAX_TWO_LINE_CLASSES, MAX_TWO_LINE_CLASSES_WITH_INSET = 13, 7


class PrintedMap:
    """A complete print layout. It owns `layers` until `add_to_project` transfers them to the project.

    Parameters
    ----------
    project : QgsProject
    title : str
    source : QgsRasterLayer
        The class map, which is copied.
    areas : ClassMapSummary
        Its legend and class areas.
    image : QgsRasterLayer or None
        Styled imagery. It is visible through the background classes, or in an inset if there are none.
    zones : QgsVectorLayer or None
        Styled outlines to draw over the map.
    """

    def __init__(
        self,
        project: QgsProject,
        title: str,
        source: QgsRasterLayer,
        areas: ClassMapSummary,
        image: QgsRasterLayer | None,
        zones: QgsVectorLayer | None,
    ) -> None:
        transparent_codes = find_background_codes(areas.legend) if image else set()
        class_count = count_present_classes(areas)
        has_inset = image and not transparent_codes and class_count <= MAX_CLASSES_WITH_INSET
        is_compact = class_count > (MAX_TWO_LINE_CLASSES_WITH_INSET if has_inset else MAX_TWO_LINE_CLASSES)
        labels = format_legend_labels(areas, is_compact)
        class_layer = build_class_layer(
            source, areas.legend, labels, transparent_codes=transparent_codes, merged_codes=areas.merged_codes
        )
        self._project = project
        self.layers = [layer for layer in (zones, class_layer, image) if layer]

        crs = (
            choose_print_crs(class_layer, project) if areas.has_ellipsoid else QgsCoordinateReferenceSystem()
        )
        to_print_crs = QgsCoordinateTransform(class_layer.crs(), crs, project)
        extent = to_print_crs.transformBoundingBox(class_layer.extent())
        self.page = page = PageLayout(
            project, title, self.layers, crs=crs if crs.isValid() else class_layer.crs(), extent=extent
        )
        if has_inset:
            page.add_inset(image)
        page.add_legend(
            class_layer, len(labels), is_compact, format_summary(areas, source.width() * source.height())
        )
        if crs.isValid():
            page.add_graticule()
            page.add_north_arrow()
        if has_true_scale(crs, extent, project):
            page.add_scale_bar()
        roles = (tr("Map"), class_layer), (tr("Imagery"), image), (tr("Zones"), zones)
        attributions = [(role, _format_attribution(layer)) for role, layer in roles if layer]
        page.add_sources(format_sources(attributions, crs))

    def add_to_project(self) -> str:
        """Add the layout and a hidden group of its layers, and return its name, numbered to be unique."""
        manager, layout = self._project.layoutManager(), self.page.layout
        names = (layout.name() if number == 1 else f"{layout.name()} {number}" for number in count(1))
        name = next(name for name in names if not manager.layoutByName(name))
        layout.setName(name)
        group = self._project.layerTreeRoot().addGroup(name)
        for layer in self.layers:
            group.addLayer(self._project.addMapLayer(layer, False))
        group.setItemVisibilityChecked(False)
        group.setExpanded(False)
        manager.addLayout(layout)
        return name


def _format_attribution(layer: QgsMapLayer) -> str:
    """Return the layer's name and the rights statements in its metadata."""
    return ", ".join([layer.name(), *layer.metadata().rights()])
