"""A landscape A4 page of standard QGIS layout items, which users can edit. Lengths are in millimetres."""

from __future__ import annotations

import base64
import math
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsLayoutExporter,
    QgsLayoutItem,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutItemMapGrid,
    QgsLayoutItemPicture,
    QgsLayoutItemScaleBar,
    QgsLayoutMeasurement,
    QgsLegendRenderer,
    QgsLegendStyle,
    QgsLineSymbol,
    QgsMapLayer,
    QgsMapLayerLegendUtils,
    QgsPrintLayout,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsTextFormat,
    QgsUnitTypes,
)
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QFont, QFontMetricsF

from ...core.base.errors import WriteError
from ...core.base.number_format import localise_number
from ...core.i18n import tr
from ..icons import get_icon_path
from .labels import escape_expressions
from .projection import get_geographic_crs

FORMATS = (".pdf", ".png")
DPI = 300
LEFT, TOP, BOTTOM, RIGHT = 15, 26, 184, 287  # the edges of the area between the title and the footer
MAP_WIDTH = 197
SIDEBAR_LEFT, SIDEBAR_WIDTH = 219, 68
SCALE_BAR_TOP = 168
MAX_SCALE_SEGMENT_WIDTH = 22
_MM_PER_POINT = 0.38  # 0.353, with a safety margin


class PageLayout:
    """A title, a map on the left, and a sidebar that is filled from the top.

    Parameters
    ----------
    project : QgsProject
    title : str
    layers : sequence of QgsMapLayer
        The layers of the map, the topmost first.
    crs : QgsCoordinateReferenceSystem
    extent : QgsRectangle
        The area to show, in `crs`.
    """

    def __init__(
        self,
        project: QgsProject,
        title: str,
        layers: Sequence[QgsMapLayer],
        crs: QgsCoordinateReferenceSystem,
        extent: QgsRectangle,
    ) -> None:
        self.layout = QgsPrintLayout(project)
        self.layout.initializeDefaults()
        self.layout.setName(title)
        self.layout.renderContext().setDpi(DPI)
        frame = QRectF(LEFT, TOP, MAP_WIDTH, BOTTOM - TOP)
        self._map = self._add_map("map", frame, layers, crs=crs, extent=extent.scaled(1.02))
        self.layout.setReferenceMap(self._map)
        self._sidebar_y = float(TOP)  # the top of the next item
        self._add_title(title)

    def add_inset(self, image: QgsRasterLayer) -> None:
        """Add a small map of `image`, with the extent of the main map, to the sidebar."""
        height = SIDEBAR_WIDTH * (BOTTOM - TOP) / MAP_WIDTH
        frame = QRectF(SIDEBAR_LEFT, self._sidebar_y, SIDEBAR_WIDTH, height)
        self._add_map("imagery", frame, [image], crs=self._map.crs(), extent=self._map.extent())
        self._sidebar_y += height + 4

    def add_legend(self, layer: QgsRasterLayer, class_count: int, is_compact: bool, summary: str) -> None:
        """Add a legend of the first `class_count` classes of `layer`, and the text `summary` below it.

        The legend has the largest font with which both fit. `is_compact` halves the space between its entries.
        """
        legend = QgsLayoutItemLegend(self.layout)
        legend.setAutoUpdateModel(False)
        model = legend.model()
        model.rootGroup().clear()
        node = model.rootGroup().addLayer(layer)
        QgsLegendRenderer.setNodeLegendStyle(node, QgsLegendStyle.Style.Hidden)
        # A node with the band's name may precede the classes.
        first_index = len(model.layerLegendNodes(node)) - len(layer.renderer().classes())
        QgsMapLayerLegendUtils.setLegendNodeOrder(node, list(range(first_index, first_index + class_count)))
        model.refreshLayerLegend(node)
        legend.setBoxSpace(0)
        _call_deprecated(legend.setLineSpacing, 0)
        top, summary_height = self._sidebar_y, 4.5 * (summary.count("\n") + 2)
        for font_size in (9, 8, 7, 6, 5, 4):
            _call_deprecated(legend.setStyleFont, QgsLegendStyle.Style.SymbolLabel, _make_font(font_size))
            legend.setSymbolWidth(0.65 * font_size)
            legend.setSymbolHeight(0.45 * font_size)
            legend.rstyle(QgsLegendStyle.Style.Symbol).setMargin(
                QgsLegendStyle.Side.Top, (0.2 if is_compact else 0.4) * font_size
            )
            size = QgsLegendRenderer(model, legend.legendSettings()).minimumSize()
            if size.width() <= SIDEBAR_WIDTH + 4 and top + size.height() + summary_height <= SCALE_BAR_TOP:
                break
        self._add_item(legend, "legend", QRectF(SIDEBAR_LEFT, top, size.width(), size.height()))
        summary_frame = QRectF(SIDEBAR_LEFT, top + size.height() + 4, SIDEBAR_WIDTH, summary_height)
        self._add_label("summary", summary, summary_frame, _make_font(9))

    def add_scale_bar(self) -> None:
        """Add a scale bar of two segments, in metres or kilometres, at the bottom of the sidebar."""
        units = QgsUnitTypes.DistanceUnit
        metres_per_map_unit = QgsUnitTypes.fromUnitToUnitFactor(
            self._map.crs().mapUnits(), units.DistanceMeters
        )
        segment_metres = _round_down_to_nice_number(
            MAX_SCALE_SEGMENT_WIDTH * self._map.extent().width() * metres_per_map_unit / MAP_WIDTH
        )
        if segment_metres >= 1000:
            unit, unit_label, metres_per_unit = units.DistanceKilometers, "km", 1000
        else:
            unit, unit_label, metres_per_unit = units.DistanceMeters, "m", 1
        bar, text_format = QgsLayoutItemScaleBar(self.layout), QgsTextFormat()
        text_format.setFont(_make_font(8))
        text_format.setSize(8)
        bar.setLinkedMap(self._map)
        bar.setUnits(unit)
        bar.setUnitLabel(unit_label)
        bar.setNumberOfSegmentsLeft(0)
        bar.setNumberOfSegments(2)
        bar.setUnitsPerSegment(segment_metres / metres_per_unit)
        bar.setHeight(1.8)
        bar.setLabelBarSpace(1.2)
        bar.setTextFormat(text_format)
        self._add_item(bar, "scale bar", QRectF(SIDEBAR_LEFT - 2, BOTTOM - 6.5, 1, 1))
        bar.resizeToMinimumWidth()

    def add_north_arrow(self) -> None:
        """Add an arrow to true north. Its SVG is embedded, so the layout does not need the plugin's files."""
        arrow = QgsLayoutItemPicture(self.layout)
        encoded_svg = base64.b64encode(Path(get_icon_path("north")).read_bytes()).decode()
        arrow.setPicturePath(f"base64:{encoded_svg}", QgsLayoutItemPicture.Format.FormatSVG)
        self._add_item(arrow, "north arrow", QRectF(RIGHT - 8, BOTTOM - 14, 8, 14))
        arrow.setLinkedMap(self._map)
        arrow.setNorthMode(QgsLayoutItemPicture.NorthMode.TrueNorth)

    def add_graticule(self) -> None:
        """Add meridians and parallels to the map, annotated on its left and bottom edges."""
        geographic_crs, grid = get_geographic_crs(self._map.crs()), self._map.grid()
        to_degrees = QgsCoordinateTransform(self._map.crs(), geographic_crs, self.layout.project())
        bounds = to_degrees.transformBoundingBox(self._map.extent())
        interval_x, interval_y = (
            _round_down_to_nice_number((span % 360 or 360) / 3) for span in (bounds.width(), bounds.height())
        )
        grid.setEnabled(True)
        grid.setCrs(geographic_crs)
        grid.setIntervalX(interval_x)
        grid.setIntervalY(interval_y)
        grid.setLineSymbol(QgsLineSymbol.createSimple({"color": "35,39,43,110", "width": "0.12"}))
        grid.setAnnotationEnabled(True)
        grid.setAnnotationFormat(QgsLayoutItemMapGrid.AnnotationFormat.CustomFormat)
        grid.setAnnotationExpression(
            f"replace(to_string(round(abs(@grid_number), 7)), '.', '{localise_number('.')}') || '°' || "
            "if(@grid_axis = 'x', if(@grid_number < 0, 'W', 'E'), if(@grid_number < 0, 'S', 'N'))"
        )
        _call_deprecated(grid.setAnnotationFont, _make_font(7))
        borders, modes = QgsLayoutItemMapGrid.BorderSide, QgsLayoutItemMapGrid.DisplayMode
        grid.setAnnotationDirection(QgsLayoutItemMapGrid.AnnotationDirection.Vertical, borders.Left)
        for border, mode in (
            (borders.Left, modes.LatitudeOnly),
            (borders.Bottom, modes.LongitudeOnly),
            (borders.Top, modes.HideAll),
            (borders.Right, modes.HideAll),
        ):
            grid.setAnnotationDisplay(mode, border)
        self._map.updateBoundingRect()

    def add_sources(self, text: str) -> None:
        """Add `text` as the footer."""
        self._add_label("sources", text, QRectF(LEFT, BOTTOM + 7, RIGHT - LEFT, 13), _make_font(7))

    def export(self, path: Path) -> None:
        """Write the page to `path`: as PDF if its suffix is .pdf, and otherwise as PNG."""
        exporter = QgsLayoutExporter(self.layout)
        if path.suffix.lower() == ".pdf":
            settings = QgsLayoutExporter.PdfExportSettings()
            settings.textRenderFormat = Qgis.TextRenderFormat.AlwaysText
            is_written = exporter.exportToPdf(str(path), settings) == QgsLayoutExporter.ExportResult.Success
        else:
            is_written = exporter.renderPageToImage(0).save(str(path), "PNG")
        if not is_written:
            raise WriteError(path, tr("QGIS could not export the layout"))

    def _add_title(self, title: str) -> None:
        """Add `title` in the largest font, from 11 to 18 points, with which it fits on one line."""
        reference_font = QFont()
        reference_font.setPixelSize(100)
        reference_font.setBold(True)
        width_per_point = QFontMetricsF(reference_font).horizontalAdvance(title) / 100 * _MM_PER_POINT
        max_font_size = (RIGHT - LEFT) / max(width_per_point, 0.01)
        font = _make_font(min(18, max(11, max_font_size)), bold=True)
        label = self._add_label("title", title, QRectF(LEFT, 7, RIGHT - LEFT, 15), font)
        label.setVAlign(Qt.AlignmentFlag.AlignVCenter)

    def _add_map(
        self,
        item_id: str,
        frame: QRectF,
        layers: Sequence[QgsMapLayer],
        crs: QgsCoordinateReferenceSystem,
        extent: QgsRectangle,
    ) -> QgsLayoutItemMap:
        item = QgsLayoutItemMap(self.layout)
        self._add_item(item, item_id, frame)
        item.setCrs(crs)
        item.setLayers(layers)
        item.setKeepLayerSet(True)
        item.zoomToExtent(extent)
        item.setFrameEnabled(True)
        item.setFrameStrokeWidth(QgsLayoutMeasurement(0.2))
        return item

    def _add_label(self, item_id: str, text: str, frame: QRectF, font: QFont) -> QgsLayoutItemLabel:
        label = QgsLayoutItemLabel(self.layout)
        label.setText(escape_expressions(text))
        label.setHAlign(Qt.AlignmentFlag.AlignLeft)
        _call_deprecated(label.setFont, font)
        self._add_item(label, item_id, frame)
        return label

    def _add_item(self, item: QgsLayoutItem, item_id: str, frame: QRectF) -> None:
        item.setId(item_id)
        self.layout.addLayoutItem(item)
        item.attemptSetSceneRect(frame)


def _make_font(point_size: float, bold: bool = False) -> QFont:
    font = QFont()
    font.setPointSizeF(point_size)
    font.setBold(bold)
    return font


def _call_deprecated(setter: Callable[..., None], *arguments: object) -> None:
    """Call a font setter without its warning; QGIS 3.22 lacks the text formats that replace it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        setter(*arguments)


def _round_down_to_nice_number(value: float) -> float:
    """Round `value` down to 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(value))
    return max(step * power for step in (1, 2, 5) if step * power <= value * (1 + 1e-9))
