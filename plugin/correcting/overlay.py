"""The preview as a canvas item. It is not a layer, so it is never saved with the project."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsMapRendererParallelJob,
    QgsMapSettings,
    QgsPointXY,
    QgsRasterLayer,
    QgsRasterRange,
)
from qgis.gui import QgsMapCanvas, QgsMapCanvasItem
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform

MARKER_RADIUS = 13  # screen pixels
_UNIT_SQUARE = ((0, 0), (1, 0), (1, 1), (0, 1))


class _PendingRender(NamedTuple):
    job: QgsMapRendererParallelJob
    layer: QgsRasterLayer  # must outlive the job
    path: Path


class PreviewOverlay(QgsMapCanvasItem):
    """A semi-transparent class map over the canvas.

    Attributes
    ----------
    path
        The GeoTIFF that is displayed.
    marker_point
        A point to mark with a circle, in the canvas's CRS.
    """

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._pending: _PendingRender | None = None
        self._image: QImage | None = None
        self._image_corners: list[QgsPointXY] = []
        self._opacity = 0.5
        self.path: Path | None = None
        self.marker_point: QgsPointXY | None = None
        self.setZValue(-5)  # above the map, and below rubber bands

    def display(
        self,
        path: Path,
        crs: QgsCoordinateReferenceSystem,
        hide_zero: bool,
        on_displayed: Callable[[], object],
    ) -> None:
        """Render a GeoTIFF in the background, and then display it. The file is deleted when it is replaced.

        With `hide_zero`, class 0 is transparent.
        """
        self._cancel_render()
        options = QgsRasterLayer.LayerOptions(False)
        options.skipCrsValidation = True
        layer = QgsRasterLayer(str(path), "", "gdal", options)
        layer.setCrs(crs)
        if hide_zero:
            layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(0, 0)])
        settings = QgsMapSettings(self._canvas.mapSettings())
        settings.setLayers([layer])
        settings.setBackgroundColor(QColor(0, 0, 0, 0))
        job = QgsMapRendererParallelJob(settings)
        self._pending = _PendingRender(job, layer, path)

        def on_finished() -> None:
            _delete_file(self.path)
            self.path, self._image = path, job.renderedImage()
            size, map_to_pixel = settings.outputSize(), settings.mapToPixel()
            self._image_corners = [
                map_to_pixel.toMapCoordinates(x * size.width(), y * size.height()) for x, y in _UNIT_SQUARE
            ]
            self.update()
            on_displayed()

        job.finished.connect(on_finished)
        job.start()

    def clear(self) -> None:
        """Hide the preview, and delete its file."""
        self._cancel_render()
        _delete_file(self.path)
        self.path = self._image = self.marker_point = None
        self.update()

    def remove(self) -> None:
        """Clear the overlay, and detach it from the canvas."""
        self.clear()
        self._canvas.scene().removeItem(self)

    def set_opacity_percent(self, percent: int) -> None:
        """Set the opacity of the class map. The marker stays opaque."""
        self._opacity = percent / 100
        self.update()

    def boundingRect(self) -> QRectF:
        return QRectF(self._canvas.viewport().rect())

    def updatePosition(self) -> None:
        self.prepareGeometryChange()
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        """Draw the last rendered image at its map position, so that it follows panning and zooming."""
        if self._image is None:
            return
        width, height = self._image.width(), self._image.height()
        image_to_canvas = QTransform()
        QTransform.quadToQuad(
            QPolygonF([QPointF(x * width, y * height) for x, y in _UNIT_SQUARE]),
            QPolygonF([self.toCanvasCoordinates(corner) for corner in self._image_corners]),
            image_to_canvas,
        )
        painter.save()
        painter.setOpacity(self._opacity)
        painter.setTransform(image_to_canvas, True)
        painter.drawImage(QRectF(0, 0, width, height), self._image)
        painter.restore()
        if self.marker_point is not None:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for colour, pen_width in ((Qt.GlobalColor.black, 5), (Qt.GlobalColor.white, 2.5)):
                painter.setPen(QPen(QColor(colour), pen_width))
                painter.drawEllipse(self.toCanvasCoordinates(self.marker_point), MARKER_RADIUS, MARKER_RADIUS)

    def _cancel_render(self) -> None:
        if self._pending:
            job, path = self._pending.job, self._pending.path
            job.finished.disconnect()
            job.cancel()
            self._pending = None
            if path != self.path:
                _delete_file(path)


def _delete_file(path: Path | None) -> None:
    if path:
        with suppress(OSError):  # Windows cannot delete an open file; the worker later removes the directory
            path.unlink()
