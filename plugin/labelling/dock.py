"""The labelling dock. Its own canvases show the selected imagery, and never the class map."""

from __future__ import annotations

from functools import partial

from qgis.core import (
    QgsFeature,
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QEvent, Qt
from qgis.PyQt.QtGui import QKeyEvent
from qgis.PyQt.QtWidgets import QFormLayout, QListWidgetItem, QProgressBar

from ...core.base.errors import TerraSiftError
from ...core.base.point_columns import REFERENCE, UNSURE
from ...core.i18n import tr
from ...processing_provider.blind_form import read_class_names
from ..docks import POINTS, ToolDock, create_button, create_layer_combo_box, create_row, create_text_label
from ..tasks import open_dialog
from .date_pane import DatePane
from .points import PointQueue, describe_required_layer

CLASS_KEYS = "123456789ABCDEFGHIJKLMNOPQRSTVWXYZ"
UNSURE_KEYS = "U0"
INITIAL_VIEW_PIXELS = 31  # the width of the view, in pixels of the class map


class LabellingDock(ToolDock):
    """Shows one accuracy point at a time, and saves the reference class that the user selects for it.

    For the points of a change map, it shows both dates side by side and asks for the class of each.
    """

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(iface, tr("Label accuracy points"))
        self.queue: PointQueue | None = None
        self._has_initial_scale = False
        self._pending_labels: dict[
            int, str
        ] = {}  # of the current point, by date index, until all dates have one
        self.points_box = create_layer_combo_box(POINTS, " ")
        self.panes = (DatePane(), DatePane())
        self.progress_bar = QProgressBar()
        self.status_label = create_text_label()
        self.previous_button = create_button(tr("Previous"), partial(self._move_by, -1), "Backspace")
        self.skip_button = create_button(tr("Skip"), partial(self._move_by, 1), tr("Space bar"))
        self.assess_button = create_button(tr("Assess accuracy") + "…", self._open_assessment_dialog)
        self._add_widgets()

        self._select_initial_layers()
        for date_index, pane in enumerate(self.panes):
            pane.class_list.itemClicked.connect(partial(self._on_class_clicked, date_index))
            self.connect_until_closed(pane.imagery_box.layerChanged, self._show_current_point)
            self.connect_until_closed(
                pane.canvas.extentsChanged, partial(self._synchronise_extents, date_index)
            )
            self.cleanup.callback(pane.clear_point)
        self.connect_until_closed(self.points_box.layerChanged, self._load_points)
        self.connect_until_closed(QgsProject.instance().layersWillBeRemoved, self._on_layers_removed)
        self._load_points(self.points_box.currentLayer())

    def event(self, event: QEvent) -> bool:
        """Override QGIS's single-letter shortcuts, which would intercept the keys of the classes."""
        if event.type() == QEvent.Type.ShortcutOverride and event.text().isalnum():
            event.accept()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.queue or event.isAutoRepeat():  # holding a key must not label a series of points
            return
        letter = event.text().upper()
        if event.key() in (Qt.Key.Key_Backspace, Qt.Key.Key_Space):
            self._move_by(1 if event.key() == Qt.Key.Key_Space else -1)
        elif letter and letter in UNSURE_KEYS:
            self._label_date(self._next_date_index, len(self.queue.choices))
        elif letter and letter in CLASS_KEYS[: len(self.queue.choices)]:
            self._label_date(self._next_date_index, CLASS_KEYS.index(letter))

    def _add_widgets(self) -> None:
        inputs = QFormLayout()
        inputs.addRow(tr("Points"), self.points_box)
        self.main_layout.addLayout(inputs)
        self.main_layout.addWidget(create_row(self.panes), 1)
        navigation = create_row([self.previous_button, self.skip_button])
        for widget in (self.status_label, self.progress_bar, navigation, self.assess_button):
            self.main_layout.addWidget(widget)
        for widget in (self.previous_button, self.skip_button):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # so that the dock receives every key
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.progress_bar.setFormat("%v / %m")

    def _select_initial_layers(self) -> None:
        """Select the active layer where it is suitable, and otherwise the topmost suitable layer."""
        class_maps = _list_class_maps()
        self._hide_until_closed(class_maps)
        layers = [self.iface.activeLayer(), *QgsProject.instance().layerTreeRoot().layerOrder()]
        rasters = (layer for layer in layers if isinstance(layer, QgsRasterLayer))
        vectors = (layer for layer in layers if isinstance(layer, QgsVectorLayer))
        for pane in self.panes:
            pane.imagery_box.setExceptedLayerList(class_maps)
        self.panes[0].imagery_box.setLayer(
            next((layer for layer in rasters if not _is_class_map(layer)), None)
        )
        # The order of the dates cannot be inferred from the layers, and a wrong one would swap gain and loss.
        self.panes[1].imagery_box.setAllowEmptyLayer(True, " ")
        self.panes[1].imagery_box.setLayer(None)
        self.points_box.setLayer(
            next((layer for layer in vectors if REFERENCE in layer.fields().names()), None)
        )

    def _hide_until_closed(self, layers: list[QgsMapLayer]) -> None:
        """Hide layers in the main canvas while this dock is open."""
        root = QgsProject.instance().layerTreeRoot()

        def set_visible(layer_id: str, is_visible: bool) -> None:
            if node := root.findLayer(layer_id):
                node.setItemVisibilityChecked(is_visible)

        for layer in layers:
            if root.findLayer(layer).itemVisibilityChecked():
                set_visible(layer.id(), False)
                self.cleanup.callback(set_visible, layer.id(), True)

    def _on_layers_removed(self, layer_ids: list[str]) -> None:
        if self.queue and self.queue.layer.id() in layer_ids:
            self.points_box.setLayer(None)

    def _load_points(self, layer: QgsVectorLayer | None) -> None:
        self.queue, self._has_initial_scale, self._pending_labels = None, False, {}
        self.status_label.setText(describe_required_layer())
        try:
            self.queue = PointQueue(layer) if layer else None
        except TerraSiftError as error:
            self.status_label.setText(str(error))
        texts = [] if self.queue is None else _format_class_list([name for name, _ in self.queue.choices])
        for pane in self.panes:
            pane.class_list.clear()
            pane.class_list.addItems(texts)
        is_change = bool(self.queue and self.queue.scheme)
        self.panes[0].setTitle(tr("Earlier imagery") if is_change else tr("Imagery"))
        self.panes[1].setTitle(tr("Later imagery"))
        self.panes[1].setVisible(is_change)
        self._show_current_point()

    @property
    def _row_values(self) -> list[str]:
        """The stored value for each row of a class list."""
        return [*(value for _, value in self.queue.choices), UNSURE] if self.queue else []

    @property
    def _next_date_index(self) -> int:
        """The date that a key labels."""
        return 1 if 0 in self._pending_labels else 0

    def _on_class_clicked(self, date_index: int, item: QListWidgetItem) -> None:
        self._label_date(date_index, item.listWidget().row(item))

    def _label_date(self, date_index: int, row: int) -> None:
        """Label one date of the current point, and save the point once all its dates have a label."""
        if not (self.queue and self.queue.current_point):
            return
        self._pending_labels[date_index] = self._row_values[row]
        if len(self._pending_labels) == len(self.queue.label_fields):
            labels, self._pending_labels = [label for _, label in sorted(self._pending_labels.items())], {}
            try:
                self.queue.save_labels(labels)
            except TerraSiftError as error:
                self.status_label.setText(str(error))
                return
        self._show_current_point()

    def _move_by(self, offset: int) -> None:
        """Move to another point. Moving back from a partly labelled point only clears its labels."""
        if self.queue:
            self.queue.move_by(max(offset, 0) if self._pending_labels else offset)
            self._pending_labels = {}
            self._show_current_point()

    def _synchronise_extents(self, date_index: int) -> None:
        source, target = self.panes[date_index], self.panes[1 - date_index]
        if self.queue and self.queue.scheme:
            target.copy_extent(source)

    def _show_current_point(self, *_: object) -> None:
        queue = self.queue
        point = queue.current_point if queue else None
        for pane in self.panes:
            pane.clear_point()
        self.assess_button.setEnabled(bool(queue and queue.labelled_count))
        self.progress_bar.setMaximum(len(queue) if queue else 1)
        self.progress_bar.setValue(queue.labelled_count if queue else 0)
        if queue and point:
            self._show_dates(queue, point)
            self.status_label.setText(self._format_instruction(queue))
        elif queue and queue.labelled_count == len(queue):
            self.status_label.setText(tr("Every point has a label."))
        self.setFocus()

    def _show_dates(self, queue: PointQueue, point: QgsFeature) -> None:
        """Show a point in each date's pane. The scale is set only for the first, so the user's zoom persists."""
        centre, outline = point.geometry().centroid().asPoint(), queue.get_pixel_outline(point)
        values = self._row_values
        for date_index, (pane, field) in enumerate(zip(self.panes, queue.label_fields)):
            imagery = pane.imagery_box.currentLayer()
            pane.show_point(None if _is_class_map(imagery) else imagery, centre, outline, queue.layer.crs())
            label = self._pending_labels.get(date_index) if self._pending_labels else point[field]
            pane.class_list.setCurrentRow(values.index(label) if label in values else -1)
        if not self._has_initial_scale:
            pixel_size = outline.boundingBox().width() or (queue.layer.extent().width() or 1) / 500
            size = INITIAL_VIEW_PIXELS * pixel_size
            self.panes[0].canvas.setExtent(QgsRectangle.fromCenterAndSize(centre, size, size))
            self._has_initial_scale = True

    def _format_instruction(self, queue: PointQueue) -> str:
        number, (earlier, later) = queue.index + 1, (pane.canvas.layers() for pane in self.panes)
        if not earlier:
            return tr("Add your imagery to the project.")
        if not queue.scheme:
            question = tr("Point {number}: what covers most of the marked pixel?", number=number)
        elif not later or later == earlier:
            return tr("Select the earlier imagery on the left, and the later imagery on the right.")
        elif self._next_date_index == 0:
            question = tr(
                "Point {number}: what covers most of the marked pixel on the earlier date?", number=number
            )
        else:
            question = tr(
                "Point {number}: what covers most of the marked pixel on the later date?", number=number
            )
        warning = tr("This layer is temporary; make it permanent, or its labels are lost when QGIS closes.")
        return f"{question} {warning}" if queue.layer.isTemporary() else question

    def _open_assessment_dialog(self) -> None:
        if self.queue:
            parameters = {"REFERENCE": self.queue.layer, "CLASS_FIELD": REFERENCE}
            if class_maps := _list_class_maps():
                parameters["INPUT"] = _select_sampled_map(class_maps, self.queue.layer)
            open_dialog("assessaccuracy", parameters)


def _format_class_list(names: list[str]) -> list[str]:
    """Return the rows of a class list: each name with its key, and then "Unsure"."""
    texts = [f"{name}  ({key})" for name, key in zip(names, CLASS_KEYS)]
    return [*texts, *names[len(texts) :], f"{tr('Unsure')}  ({UNSURE_KEYS[0]})"]


def _select_sampled_map(class_maps: list[QgsMapLayer], points: QgsVectorLayer) -> QgsMapLayer:
    """Return the topmost map that has the points' classes, or else the topmost one."""
    names = set(read_class_names(points))
    return max(class_maps, key=lambda layer: names <= {entry.label for entry in layer.renderer().classes()})


def _list_class_maps() -> list[QgsMapLayer]:
    return list(filter(_is_class_map, QgsProject.instance().layerTreeRoot().layerOrder()))


def _is_class_map(layer: QgsMapLayer) -> bool:
    """Return whether a layer has a palette of classes. That of a GIF or a scan has 256 unnamed entries."""
    renderer = layer.renderer() if isinstance(layer, QgsRasterLayer) else None
    classes = renderer.classes() if isinstance(renderer, QgsPalettedRasterRenderer) else []
    return 0 < len(classes) < 256 or any(not entry.label.isdigit() for entry in classes)
