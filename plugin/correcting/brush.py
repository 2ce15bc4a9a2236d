"""The map tool that draws samples."""

from __future__ import annotations

from qgis.core import QgsGeometry, QgsPointXY, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeyEvent

MIN_DRAG_PIXELS = 5  # on the screen; a shorter movement is a click
MAX_LOOP_GAP = 0.2  # a stroke is closed if its ends are within this fraction of its length


class BrushTool(QgsMapTool):
    """Turns a click into a point, a stroke into a line and a loop into a polygon, in the canvas's CRS."""

    geometry_completed = pyqtSignal(object)  # QgsGeometry
    erase_requested = pyqtSignal(object)  # QgsPointXY of a right click
    key_pressed = pyqtSignal(object)  # QKeyEvent

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._points: list[QgsPointXY] = []
        self._rubber_band = QgsRubberBand(canvas, QgsWkbTypes.GeometryType.LineGeometry)
        self._rubber_band.setColor(QColor("white"))
        self._rubber_band.setSecondaryStrokeColor(QColor("black"))
        self._rubber_band.setWidth(2)

    def remove(self) -> None:
        """Detach the tool from the canvas, and delete it."""
        self.canvas().unsetMapTool(self)
        self.canvas().scene().removeItem(self._rubber_band)
        self.deleteLater()

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._points = [event.mapPoint()]
            self._rubber_band.addPoint(event.mapPoint())

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        min_distance = MIN_DRAG_PIXELS * self.canvas().mapUnitsPerPixel()
        if self._points and event.mapPoint().distance(self._points[-1]) >= min_distance:
            self._points.append(event.mapPoint())
            self._rubber_band.addPoint(event.mapPoint())

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        points = self._points
        self._reset_stroke()
        if event.button() == Qt.MouseButton.RightButton:
            self.erase_requested.emit(event.mapPoint())
        elif len(points) == 1:
            self.geometry_completed.emit(QgsGeometry.fromPointXY(points[0]))
        elif points:
            line = QgsGeometry.fromPolylineXY(points)
            is_loop = len(points) > 3 and points[0].distance(points[-1]) < MAX_LOOP_GAP * line.length()
            self.geometry_completed.emit(QgsGeometry.fromPolygonXY([points]) if is_loop else line)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._reset_stroke()
        self.key_pressed.emit(event)

    def deactivate(self) -> None:
        """Discard an unfinished stroke when another tool is selected."""
        self._reset_stroke()
        super().deactivate()

    def _reset_stroke(self) -> None:
        self._points = []
        self._rubber_band.reset(QgsWkbTypes.GeometryType.LineGeometry)
