"""Copies of the input layers, styled for print."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.core import (
    QgsMultiBandColorRenderer,
    QgsPalettedRasterRenderer,
    QgsPalLayerSettings,
    QgsRasterLayer,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

from ...core.i18n import list_translations
from ...core.legend import Legend
from ...core.requests.messages import CoreSession, FindTrueColourBands
from ..styling import apply_outline_style


def find_background_codes(legend: Legend) -> set[int]:
    """Return the codes of the background classes, such as "Not oil", which are transparent over imagery."""
    return {
        entry.code
        for entry in legend.classes
        if list_translations(entry.name) & {"Not oil", "Unchanged", "Stable other"}
    }


def build_class_layer(
    source: QgsRasterLayer,
    legend: Legend,
    labels: Mapping[int, str],
    transparent_codes: set[int],
    merged_codes: Mapping[int, int],
) -> QgsRasterLayer:
    """Return a copy of a class map with a paletted renderer.

    Parameters
    ----------
    source : QgsRasterLayer
        The class map. If it is in the project and paletted, its colours override those of `legend`.
    legend : Legend
    labels : mapping
        Legend text by class code. These classes are first in the renderer; the others are drawn too, but the
        printed legend omits them.
    transparent_codes : set
        The classes that are not drawn.
    merged_codes : mapping
        For each code that was merged into a class of the same name, the code of that class.
    """
    layer, renderer = source.clone(), source.renderer()
    user_colours = {}
    if source.project() and renderer.type() == "paletted":
        user_colours = {entry.value: entry.color for entry in renderer.classes()}
    classes = []
    for entry in sorted(legend.classes, key=lambda entry: entry.code not in labels):
        if entry.code in transparent_codes:
            colour = QColor(255, 255, 255, 0)
        else:
            colour = user_colours.get(entry.code, QColor(entry.colour))
        classes.append(
            QgsPalettedRasterRenderer.Class(entry.code, colour, labels.get(entry.code, entry.name))
        )
    colours = {entry.value: entry.color for entry in classes}
    classes += [
        QgsPalettedRasterRenderer.Class(code, colours[target_code])
        for code, target_code in merged_codes.items()
        if code not in colours and target_code in colours
    ]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    return layer


def build_image_layer(source: QgsRasterLayer, session: CoreSession) -> QgsRasterLayer:
    """Return a copy of the imagery `source` with its style in the project, or else its default style.

    A multispectral file with neither is rendered in true colour, if its bands can be identified.
    """
    layer = source.clone()
    has_style = source.project() or layer.loadDefaultStyle()[1]
    if has_style or layer.providerType() != "gdal" or layer.bandCount() < 4:
        return layer
    if bands := session.send(FindTrueColourBands(layer.source())):
        layer.setRenderer(QgsMultiBandColorRenderer(layer.dataProvider(), *bands))
        layer.setDefaultContrastEnhancement()
    return layer


def apply_zone_style(layer: QgsVectorLayer, label_field: str | None) -> None:
    """Style `layer` as outlines, labelled with the values of `label_field` if it is set."""
    apply_outline_style(layer)
    if label_field:
        text_buffer, text_format, settings = QgsTextBufferSettings(), QgsTextFormat(), QgsPalLayerSettings()
        text_buffer.setEnabled(True)
        text_format.setBuffer(text_buffer)
        text_format.setSize(9)
        settings.fieldName = label_field
        settings.setFormat(text_format)
        layer.setLabeling(QgsVectorLayerSimpleLabeling(settings))
        layer.setLabelsEnabled(True)
