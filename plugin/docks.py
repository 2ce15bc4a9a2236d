"""The base class and the widgets that the dock widgets share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack

from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransform, QgsMapLayerProxyModel, QgsProject
from qgis.gui import QgisInterface, QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt, pyqtBoundSignal, pyqtSignal
from qgis.PyQt.QtGui import QCloseEvent, QColor, QIcon, QPixmap
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDockWidget,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

RASTERS = QgsMapLayerProxyModel.Filter.RasterLayer
VECTORS = QgsMapLayerProxyModel.Filter.HasGeometry
POINTS = QgsMapLayerProxyModel.Filter.PointLayer
HIGHLIGHT_COLOUR = "#ffe600"


class ToolDock(QDockWidget):
    """A dock widget that is deleted when it is closed. The callbacks in `cleanup` then revert its changes."""

    closed = pyqtSignal()

    def __init__(self, iface: QgisInterface, title: str) -> None:
        super().__init__(title, iface.mainWindow())
        self.iface = iface
        self.cleanup = ExitStack()
        self.setObjectName(f"TerraSift{type(self).__name__}")
        self.setWidget(QWidget())
        self.main_layout = QVBoxLayout(self.widget())
        iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self)

    def connect_until_closed(self, signal: pyqtBoundSignal, slot: Callable[..., object]) -> None:
        """Connect a signal of an object that outlives this dock."""
        signal.connect(slot)
        self.cleanup.callback(signal.disconnect, slot)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.cleanup.close()
        self.iface.removeDockWidget(self)
        self.deleteLater()
        self.closed.emit()


def create_layer_combo_box(
    layer_filter: QgsMapLayerProxyModel.Filter, none_label: str = ""
) -> QgsMapLayerComboBox:
    """Return a selector of the project's layers. With `none_label`, it starts on an entry for no layer."""
    combo_box = QgsMapLayerComboBox()
    combo_box.setFilters(layer_filter)
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo_box.setMinimumContentsLength(12)
    if none_label:
        combo_box.setAllowEmptyLayer(True, none_label)
        combo_box.setLayer(None)
    return combo_box


def create_button(label: str, on_click: Callable[[], object], tooltip: str = "") -> QPushButton:
    """Return a push button that calls `on_click` with no arguments."""
    button = QPushButton(label)
    button.setToolTip(tooltip)
    button.clicked.connect(lambda: on_click())
    return button


def create_row(widgets: Iterable[QWidget]) -> QWidget:
    """Return a widget that contains `widgets` in a horizontal layout."""
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return row


def create_text_label() -> QLabel:
    """Return a word-wrapped label that does not interpret HTML, as it may show the user's names."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def create_colour_icon(colour: str) -> QIcon:
    """Return a square icon of one colour."""
    pixmap = QPixmap(16, 16)
    pixmap.fill(QColor(colour))
    return QIcon(pixmap)


def create_transform(
    source: QgsCoordinateReferenceSystem, target: QgsCoordinateReferenceSystem
) -> QgsCoordinateTransform:
    """Return a coordinate transform that uses the project's datum transformations."""
    return QgsCoordinateTransform(source, target, QgsProject.instance())
