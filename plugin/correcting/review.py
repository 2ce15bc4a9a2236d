"""Review of oil patches, which the user accepts or rejects one at a time."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import QgsCoordinateTransform, QgsGeometry, QgsPointXY, QgsRectangle, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtGui import QColor

from ...core.i18n import tr
from ...core.preview.results import PatchToReview
from ..docks import HIGHLIGHT_COLOUR, create_transform
from .panel import CorrectionPanel

MIN_VIEW_PIXELS = 200  # the width of the view around a patch, in pixels of the imagery


class PatchReview(QObject):
    """Steps through a list of patches, which is not updated until its end is reached.

    Each decision becomes a sample with the geometry of the patch.
    """

    patches_requested = pyqtSignal()
    patch_labelled = pyqtSignal(object, int)  # the QgsGeometry in the canvas's CRS; 1 for oil, 0 otherwise

    def __init__(self, canvas: QgsMapCanvas, panel: CorrectionPanel) -> None:
        super().__init__()
        self._canvas, self._panel = canvas, panel
        self._patches: Sequence[PatchToReview] = ()
        self._index = -1
        self._outline = QgsRubberBand(canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
        self._outline.setStrokeColor(QColor(HIGHLIGHT_COLOUR))
        self._outline.setFillColor(QColor(0, 0, 0, 0))
        self._outline.setWidth(2)
        panel.next_patch_button.clicked.connect(
            lambda: self._show_next_patch() if self._patches else self.patches_requested.emit()
        )
        panel.accept_button.clicked.connect(lambda: self._label_patch(1))
        panel.reject_button.clicked.connect(lambda: self._label_patch(0))
        self.stop()

    def start(self, patches: Sequence[PatchToReview]) -> None:
        """Show the first patch, unless the mode or the imagery has changed since the list was requested."""
        if self._panel.is_oil_mode and self._panel.imagery_box.currentLayer():
            self._patches, self._index = patches, -1
            self._show_next_patch()

    def stop(self, status: str = "") -> None:
        """Discard the list, and hide the outline."""
        self._patches, self._index = (), -1
        self._outline.reset(QgsWkbTypes.GeometryType.PolygonGeometry)
        self._show_status(status)

    def remove(self) -> None:
        """Detach the outline from the canvas."""
        self._canvas.scene().removeItem(self._outline)

    def _label_patch(self, value: int) -> None:
        self.patch_labelled.emit(self._build_canvas_geometry(), value)
        self._show_next_patch()

    def _show_next_patch(self) -> None:
        self._index += 1
        if self._index >= len(self._patches):
            self.stop(tr("There are no more patches to review."))
            return
        self._outline.setToGeometry(self._build_canvas_geometry(), None)
        position = {"number": self._index + 1, "count": len(self._patches)}
        self._show_status(
            tr("Patch {number} of {count} is classified as a look-alike. Accept it if it is oil.", **position)
            if self._patches[self._index].is_look_alike
            else tr("Patch {number} of {count} is mapped as oil.", **position)
        )
        self._zoom_to_patch()

    def _zoom_to_patch(self) -> None:
        pixel_size = self._panel.imagery_box.currentLayer().rasterUnitsPerPixelX()
        bounds = self._build_geometry().boundingBox()
        size = max(2 * bounds.width(), 2 * bounds.height(), MIN_VIEW_PIXELS * pixel_size)
        extent = QgsRectangle.fromCenterAndSize(bounds.center(), size, size)
        self._canvas.setExtent(self._create_canvas_transform().transformBoundingBox(extent))
        self._canvas.refresh()

    def _build_geometry(self) -> QgsGeometry:
        """Return the current patch in the imagery's CRS."""
        rings = self._patches[self._index].rings
        return QgsGeometry.fromPolygonXY([[QgsPointXY(*point) for point in ring] for ring in rings])

    def _build_canvas_geometry(self) -> QgsGeometry:
        geometry = self._build_geometry()
        geometry.transform(self._create_canvas_transform())
        return geometry

    def _create_canvas_transform(self) -> QgsCoordinateTransform:
        imagery = self._panel.imagery_box.currentLayer()
        return create_transform(imagery.crs(), self._canvas.mapSettings().destinationCrs())

    def _show_status(self, text: str) -> None:
        self._panel.patch_label.setText(text)
        for button in (self._panel.accept_button, self._panel.reject_button):
            button.setEnabled(bool(self._patches))
