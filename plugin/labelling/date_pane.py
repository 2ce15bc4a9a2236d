"""One date of the labelling dock: its imagery around the current point, and the list of classes."""

from __future__ import annotations

from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsMapLayer, QgsPointXY, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsMapToolPan, QgsRubberBand, QgsVertexMarker
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QGroupBox, QListWidget, QVBoxLayout

from ..docks import HIGHLIGHT_COLOUR, RASTERS, create_layer_combo_box


class DatePane(QGroupBox):
    """A selector of imagery, a canvas that outlines one pixel of it, and a list of classes."""

    def __init__(self) -> None:
        super().__init__()
        self.imagery_box = create_layer_combo_box(RASTERS)
        self.canvas = QgsMapCanvas()
        self.class_list = QListWidget()
        layout = QVBoxLayout(self)
        layout.addWidget(self.imagery_box)
        layout.addWidget(self.canvas, 3)
        layout.addWidget(self.class_list, 1)
        for widget in (self.canvas, self.class_list):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # so that the dock receives every key

        self.canvas.setMinimumSize(280, 200)
        self._pan_tool = QgsMapToolPan(self.canvas)
        self.canvas.setMapTool(self._pan_tool)
        self.pixel_outline = QgsRubberBand(self.canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
        self.pixel_outline.setStrokeColor(QColor(HIGHLIGHT_COLOUR))
        self.pixel_outline.setSecondaryStrokeColor(QColor("black"))
        self.pixel_outline.setFillColor(QColor(0, 0, 0, 0))
        self.pixel_outline.setWidth(2)
        self._point_marker = QgsVertexMarker(self.canvas)
        self._point_marker.setIconType(QgsVertexMarker.IconType.ICON_CROSS)
        self._point_marker.setColor(QColor(HIGHLIGHT_COLOUR))
        self._point_marker.setPenWidth(2)

    def show_point(
        self,
        imagery: QgsMapLayer | None,
        centre: QgsPointXY,
        outline: QgsGeometry,
        crs: QgsCoordinateReferenceSystem,
    ) -> None:
        """Centre the canvas on a point. Its pixel's `outline` is drawn or, if that is null, a cross."""
        self.canvas.setLayers([imagery] if imagery else [])
        self.canvas.setDestinationCrs(crs)
        self.canvas.setCenter(centre)
        self.pixel_outline.setToGeometry(outline, None)
        self._point_marker.setCenter(centre)
        self._point_marker.setVisible(outline.isNull())
        self.class_list.setEnabled(True)
        self.canvas.refresh()

    def clear_point(self) -> None:
        """Stop rendering, empty the canvas, and disable the list."""
        self.canvas.stopRendering()
        self.canvas.setLayers([])
        self.pixel_outline.reset(QgsWkbTypes.GeometryType.PolygonGeometry)
        self._point_marker.hide()
        self.class_list.setEnabled(False)

    def copy_extent(self, source: DatePane) -> None:
        """Show the same extent as another pane, without signalling the change."""
        self.canvas.blockSignals(True)
        self.canvas.setExtent(source.canvas.extent())
        self.canvas.blockSignals(False)
        self.canvas.refresh()
