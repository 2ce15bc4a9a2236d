"""The correction dock, which connects the brush, the sample layer, the worker and the overlay."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCsException,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtGui import QKeyEvent, QKeySequence

from ...core.base.errors import TerraSiftError
from ...core.i18n import tr
from ...core.legend import clean_name, make_label_key
from ...core.preview.results import Point, ViewMap
from ...core.requests.preview_messages import OilPreviewOptions, OpenPreviewScene
from ...core.vector.features import Features
from ...processing_provider.oil import get_world_map_path
from ...processing_provider.rasters import build_raster_reference
from ...processing_provider.styling import Category
from ...processing_provider.training_layer import get_oil_categories
from ...processing_provider.vectors import read_features
from ..docks import ToolDock, create_transform
from ..tasks import open_dialog
from . import sample_layer
from .brush import BrushTool
from .overlay import PreviewOverlay
from .panel import CLASS_KEYS, CorrectionPanel
from .review import PatchReview
from .worker import PreviewRequest, PreviewWorker

DEBOUNCE_MS = 150  # from the last change of the extent to the preview request
ERASER_RADIUS = 4  # screen pixels


class CorrectionDock(ToolDock):
    """Stores the samples that the user draws in a layer, and previews the class map that they produce."""

    preview_displayed = pyqtSignal(object)  # the ViewMap that is now on the screen

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(iface, tr("Correct by clicking"))
        self._canvas = iface.mapCanvas()
        self.panel = CorrectionPanel(self.main_layout)
        self.overlay = PreviewOverlay(self._canvas)
        self.worker = PreviewWorker()
        self._brush = BrushTool(self._canvas)
        self._review = PatchReview(self._canvas, self.panel)
        self._refresh_timer = QTimer(self, singleShot=True)
        self._layer: QgsVectorLayer | None = None
        self._layer_connections = ExitStack()
        self._owns_edit_session = False
        self._field = ""  # the combo box loses its selection whenever the layer's form changes
        self._added_class_names: list[str] = []
        self._categories: list[Category] = []
        for callback in (
            self.worker.close,
            self.overlay.remove,
            self._brush.remove,
            self._review.remove,
            self._refresh_timer.stop,
            self._release_layer,
        ):
            self.cleanup.callback(callback)
        self.widget().setEnabled(False)
        self._show_status(tr("Loading…"))
        self.connect_until_closed(self.worker.loaded, self._on_worker_loaded)
        self.connect_until_closed(self.worker.failed, self._on_preview_failed)
        self.worker.load()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        panel = self.panel
        if event.matches(QKeySequence.StandardKey.Undo):  # QGIS's shortcut applies only to the active layer
            panel.undo_button.click()
        elif event.text() in list(CLASS_KEYS[: len(self._categories)]):
            panel.class_list.setCurrentRow(CLASS_KEYS.index(event.text()))
        elif panel.is_oil_mode and (button := panel.review_buttons_by_key.get(event.text().upper())):
            button.click()

    def _on_worker_loaded(self) -> None:
        if not self.isVisible():  # closed while loading
            return
        if isinstance(self.iface.activeLayer(), QgsRasterLayer):
            self.panel.imagery_box.setLayer(self.iface.activeLayer())
        self.panel.samples_box.setLayer(None)
        self._connect_signals()
        self.widget().setEnabled(True)
        self._activate_brush()
        self._restart_preview()

    def _connect_signals(self) -> None:
        panel = self.panel
        self._brush.setButton(panel.draw_button)
        self._brush.geometry_completed.connect(self._add_sample_of_selected_class)
        self._brush.erase_requested.connect(self._delete_sample)
        self._brush.key_pressed.connect(self.keyPressEvent)
        self._review.patches_requested.connect(self.worker.request_patches)
        self._review.patch_labelled.connect(self._add_sample)
        self._refresh_timer.timeout.connect(self._refresh)
        panel.new_class_edit.returnPressed.connect(self._add_class)
        panel.class_list.itemClicked.connect(lambda: self._activate_brush())
        panel.draw_button.clicked.connect(
            lambda is_checked: (
                self._activate_brush() if is_checked else self._canvas.unsetMapTool(self._brush)
            )
        )
        panel.undo_button.clicked.connect(lambda: self._layer and self._layer.undoStack().undo())
        panel.opacity_slider.valueChanged.connect(self.overlay.set_opacity_percent)
        panel.uncertain_area_button.clicked.connect(lambda: self._move_to_marker())
        panel.run_button.clicked.connect(lambda: self._open_algorithm_dialog())
        for signal, slot in (
            (panel.mode_box.currentIndexChanged, self._on_mode_changed),
            (panel.imagery_box.layerChanged, self._restart_preview),
            (panel.samples_box.layerChanged, self._on_sample_layer_selected),
            (panel.field_box.activated, self._on_field_selected),
            (self.worker.patches_ready, self._review.start),
            (self.worker.view_ready, self._on_view_ready),
            (self.worker.scene_progress, self._on_scene_progress),
            (self._canvas.extentsChanged, self._on_extent_changed),
            (self._canvas.destinationCrsChanged, self._restart_preview),
            (QgsProject.instance().layersWillBeRemoved, self._on_layers_removed),
        ):
            self.connect_until_closed(signal, slot)

    def _activate_brush(self) -> None:
        self._canvas.setMapTool(self._brush)
        self._canvas.setFocus()

    # Layers

    def _on_mode_changed(self, *_: object) -> None:
        self.panel.samples_box.setLayer(None)
        self._restart_preview()

    def _on_sample_layer_selected(self, layer: QgsVectorLayer | None) -> None:
        if layer is self._layer:
            return
        self._release_layer()
        self._layer, self._field = layer, ""
        self.panel.field_box.setLayer(layer)
        if layer:
            self._owns_edit_session = not layer.isEditable()
            self._field = _guess_class_field(layer)
            for signal in (layer.undoStack().indexChanged, layer.dataChanged, layer.rendererChanged):
                signal.connect(self._schedule_refresh)
                self._layer_connections.callback(signal.disconnect, self._schedule_refresh)
        self._schedule_refresh()

    def _on_field_selected(self, *_: object) -> None:
        self._field = self.panel.field_box.currentField()
        self._schedule_refresh()

    def _on_layers_removed(self, layer_ids: list[str]) -> None:
        """Deselect the sample layer, or the combo box would select another, which the next click would edit."""
        if self._layer and self._layer.id() in layer_ids:
            self.panel.samples_box.setLayer(None)

    def _release_layer(self) -> None:
        """Disconnect from the sample layer, and commit its edits unless the user started the edit session."""
        self._layer_connections.close()
        layer = self._layer
        if layer and self._owns_edit_session and layer.isEditable() and not layer.commitChanges():
            self.iface.messageBar().pushCritical("TerraSift", " ".join(layer.commitErrors()))
        self._layer = None

    # Samples

    def _add_class(self) -> None:
        if name := clean_name(self.panel.new_class_edit.text()):
            self._added_class_names.append(name)
            self.panel.new_class_edit.clear()
            self._refresh()
            keys, key = [make_label_key(value) for value, _, _ in self._categories], make_label_key(name)
            self.panel.class_list.setCurrentRow(keys.index(key) if key in keys else 0)

    def _add_sample_of_selected_class(self, geometry: QgsGeometry) -> None:
        if self.panel.imagery_box.currentLayer() and self._categories:
            self._add_sample(geometry, self._categories[self.panel.class_list.currentRow()][0])

    def _add_sample(self, geometry: QgsGeometry, value: object) -> None:
        """Add a sample of class `value`, whose `geometry` is in the canvas's CRS."""
        imagery = self.panel.imagery_box.currentLayer()
        with self._report_errors():
            layer = self._layer or self._create_sample_layer(imagery.crs())
            geometry.transform(create_transform(self._canvas_crs, imagery.crs()))
            brush_width = self.panel.brush_size_box.value() * imagery.rasterUnitsPerPixelX()
            geometries = sample_layer.coerce_geometry(layer, geometry, brush_width)
            for coerced in geometries:
                coerced.transform(create_transform(imagery.crs(), layer.crs()))
            sample_layer.add_samples(layer, self._field, value, geometries)
            sample_layer.update_layer_categories(layer, self._field, self._categories)
            self.iface.setActiveLayer(layer)  # so that QGIS's Undo applies to it
            layer.triggerRepaint()

    def _create_sample_layer(self, crs: QgsCoordinateReferenceSystem) -> QgsVectorLayer:
        class_names = [] if self.panel.is_oil_mode else [name for _, name, _ in self._categories]
        layer = sample_layer.create_sample_layer(class_names, crs)
        self.panel.samples_box.setLayer(layer)
        self.iface.messageBar().pushInfo("TerraSift", tr("Samples are saved in {path}.", path=layer.source()))
        return layer

    def _delete_sample(self, point: QgsPointXY) -> None:
        if self._layer:
            with self._report_errors():
                rectangle = QgsRectangle(point, point).buffered(
                    ERASER_RADIUS * self._canvas.mapUnitsPerPixel()
                )
                to_layer = create_transform(self._canvas_crs, self._layer.crs())
                sample_layer.delete_sample(self._layer, to_layer.transformBoundingBox(rectangle))
                self._layer.triggerRepaint()

    # Preview

    @property
    def _canvas_crs(self) -> QgsCoordinateReferenceSystem:
        return self._canvas.mapSettings().destinationCrs()

    def _on_extent_changed(self) -> None:
        self._refresh_timer.start(DEBOUNCE_MS)

    def _schedule_refresh(self, *_: object) -> None:
        self._refresh_timer.start(0)

    def _restart_preview(self, *_: object) -> None:
        self._stop_preview()
        self._schedule_refresh()

    def _stop_preview(self) -> None:
        self.worker.cancel()
        self._review.stop()
        self.overlay.clear()

    def _refresh(self) -> None:
        """Update the widgets, and request a preview."""
        panel, layer, imagery = self.panel, self._layer, self.panel.imagery_box.currentLayer()
        panel.field_box.setField(self._field)
        panel.undo_button.setEnabled(bool(layer and layer.undoStack().canUndo()))
        panel.run_button.setEnabled(bool(imagery and (layer or panel.is_oil_mode)))
        panel.uncertain_area_button.setEnabled(False)
        with self._report_errors(on_error=self._stop_preview):
            if panel.is_oil_mode:
                self._categories = get_oil_categories()
            else:
                self._categories = sample_layer.list_land_categories(
                    layer, self._field, self._added_class_names
                )
            panel.show_classes(self._categories)
            if not imagery:
                raise TerraSiftError(tr("Add your imagery to the project."))
            self.worker.request_preview(self._build_request(imagery))
            self._show_status(tr("Mapping…"))

    def _build_request(self, imagery: QgsRasterLayer) -> PreviewRequest:
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        layer = self._layer
        samples = read_features(QgsProcessingFeatureSource(layer, context), layer) if layer else Features([])
        oil_options = None
        if self.panel.is_oil_mode:  # the initial values of the dialog of segmentoil
            oil_options = OilPreviewOptions(land=get_world_map_path())
        scene = OpenPreviewScene(build_raster_reference(imagery, context), oil_options)
        return PreviewRequest(scene, samples, self._field, self._compute_view_outline(imagery))

    def _compute_view_outline(self, imagery: QgsRasterLayer) -> list[Point]:
        """Return points on the boundary of the visible extent of the imagery, in the imagery's CRS."""
        extent = self._canvas.extent()
        with suppress(QgsCsException):  # the canvas's CRS may be undefined at the location of the imagery
            to_canvas = create_transform(imagery.crs(), self._canvas_crs)
            extent = extent.intersect(to_canvas.transformBoundingBox(imagery.extent()))
        if extent.isEmpty():
            return []
        outline = QgsGeometry.fromRect(extent).densifyByCount(8)
        outline.transform(create_transform(self._canvas_crs, imagery.crs()))
        return [(vertex.x(), vertex.y()) for vertex in outline.vertices()]

    def _on_scene_progress(self, request_id: int, fraction: float) -> None:
        if request_id == self.worker.latest_request_id:
            self._show_status(tr("Preparing the imagery: {percent:.0f} %", percent=100 * fraction))

    def _on_preview_failed(self, request_id: int, error_message: str) -> None:
        if request_id == self.worker.latest_request_id:
            self.overlay.clear()
            self._show_status(error_message)

    def _on_view_ready(self, request_id: int, view: ViewMap | None) -> None:
        imagery = self.panel.imagery_box.currentLayer()
        if request_id != self.worker.latest_request_id or not imagery:
            return
        if view is None:
            self.overlay.clear()
            self._show_status(self._describe_missing_preview(imagery))
            return
        with self._report_errors():
            to_canvas, point = create_transform(imagery.crs(), self._canvas_crs), view.most_uncertain_point
            self.overlay.marker_point = to_canvas.transform(QgsPointXY(*point)) if point else None
        self.overlay.display(
            view.path,
            imagery.crs(),
            hide_zero=self.panel.is_oil_mode,
            on_displayed=lambda: self._on_view_displayed(request_id, view),
        )

    def _on_view_displayed(self, request_id: int, view: ViewMap) -> None:
        if request_id != self.worker.latest_request_id:
            return
        self.panel.uncertain_area_button.setEnabled(bool(view.most_uncertain_point))
        if view.is_draft:
            status = tr("This is a draft; refining it…")
        elif view.is_cropped:
            status = tr("Only the centre of the view is mapped; zoom in to map all of it.")
        else:
            status = tr(
                "Where the map is wrong, select the correct class and click. The circle marks the most uncertain area."
            )
        self._show_status(status)
        self.preview_displayed.emit(view)

    def _describe_missing_preview(self, imagery: QgsRasterLayer) -> str:
        if not self._compute_view_outline(imagery):
            return tr("The imagery is not in view.")
        if len(self._categories) < 2:
            return tr("Type the names of two or more classes, or choose a layer of samples.")
        return tr(
            "Select a class, and click on examples of it. The map appears when two classes have samples."
        )

    def _move_to_marker(self) -> None:
        if self.overlay.marker_point is not None:
            self._canvas.setCenter(self.overlay.marker_point)
            self._canvas.refresh()
            self._activate_brush()

    def _open_algorithm_dialog(self) -> None:
        """Open the dialog of the algorithm that maps the whole scene, with the same inputs."""
        algorithm_name, samples_parameter, field_parameter = (
            ("segmentoil", "SAMPLES", "OIL_FIELD")
            if self.panel.is_oil_mode
            else ("classifydesertification", "TRAINING", "CLASS_FIELD")
        )
        parameters = {"INPUT": self.panel.imagery_box.currentLayer()}
        if self._layer:
            parameters.update({samples_parameter: self._layer, field_parameter: self._field})
        open_dialog(algorithm_name, parameters)

    def _show_status(self, text: str) -> None:
        self.panel.status_label.setText(text)

    @contextmanager
    def _report_errors(self, on_error: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Show an expected exception from the block in the status label, instead of raising it."""
        try:
            yield
        except (TerraSiftError, QgsCsException, OSError) as error:
            on_error()
            self._show_status(str(error))


def _guess_class_field(layer: QgsVectorLayer) -> str:
    """Return the field that the layer is styled by, or else "class", "oil" or the last field."""
    names = layer.fields().names()
    styled_field = getattr(layer.renderer(), "classAttribute", str)().strip('"')
    return next((name for name in (styled_field, "class", "oil", *names[-1:]) if name in names), "")
