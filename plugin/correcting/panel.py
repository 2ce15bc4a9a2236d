"""The widgets of the correction dock."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.gui import QgsFieldComboBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSlider,
    QSpinBox,
    QVBoxLayout,
)

from ...core.i18n import tr
from ...processing_provider.icons import load_icon
from ...processing_provider.styling import Category
from ..docks import (
    RASTERS,
    VECTORS,
    create_colour_icon,
    create_layer_combo_box,
    create_row,
    create_text_label,
)

CLASS_KEYS = "123456789"


class CorrectionPanel:
    """Creates the widgets, and adds them to `layout`. `CorrectionDock` connects their signals."""

    def __init__(self, layout: QVBoxLayout) -> None:
        self.mode_box = QComboBox()
        self.mode_box.addItem(load_icon("desertification"), tr("Land classes"))
        self.mode_box.addItem(load_icon("oil"), tr("Oil"))
        self.imagery_box = create_layer_combo_box(RASTERS)
        self.imagery_box.setExcludedProviders(["wms", "wcs", "arcgismapserver", "virtualraster"])
        self.samples_box = create_layer_combo_box(VECTORS, tr("A new layer"))
        self.field_box = QgsFieldComboBox()

        self.class_list = QListWidget()
        self.class_list.setMinimumHeight(60)
        self.new_class_edit = QLineEdit()
        self.new_class_edit.setPlaceholderText(tr("Type a new class, and press Enter"))
        self.draw_button = QPushButton(load_icon("correct"), tr("Draw samples"))
        self.draw_button.setCheckable(True)
        self.draw_button.setToolTip(tr("Click, drag or circle to add a sample. Right-click to delete one."))
        self.undo_button = QPushButton(tr("Undo"))
        self.brush_size_box = QSpinBox(minimum=1, maximum=99, value=5, suffix=" " + tr("pixels"))
        self.opacity_slider = QSlider(Qt.Orientation.Horizontal, minimum=0, maximum=100, value=50)

        self.status_label = create_text_label()
        self.status_label.setMinimumHeight(4 * self.status_label.fontMetrics().lineSpacing())
        self.status_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.uncertain_area_button = QPushButton(tr("Go to the most uncertain area"))

        self.patch_label = create_text_label()
        self.next_patch_button = QPushButton(f"{tr('Next patch')} (N)")
        self.accept_button = QPushButton(f"{tr('Accept')} (A)")
        self.reject_button = QPushButton(f"{tr('Reject')} (R)")
        self.review_buttons_by_key = {
            "N": self.next_patch_button,
            "A": self.accept_button,
            "R": self.reject_button,
        }
        self._review_widgets = [
            self.patch_label,
            self.next_patch_button,
            create_row([self.accept_button, self.reject_button]),
        ]
        self.run_button = QPushButton(tr("Run on the whole scene…"))
        self._add_widgets(layout)

    @property
    def is_oil_mode(self) -> bool:
        return self.mode_box.currentIndex() == 1

    def show_classes(self, categories: Sequence[Category]) -> None:
        """List the classes with their shortcut keys, and show the widgets of the current mode."""
        selected_row = self.class_list.currentRow()
        self.class_list.clear()
        for index, (_, name, colour) in enumerate(categories):
            text = f"{name}  ({CLASS_KEYS[index]})" if index < len(CLASS_KEYS) else name
            self.class_list.addItem(QListWidgetItem(create_colour_icon(colour), text))
        self.class_list.setCurrentRow(min(max(selected_row, 0), len(categories) - 1))
        self.new_class_edit.setVisible(not self.is_oil_mode)
        for widget in self._review_widgets:
            widget.setVisible(self.is_oil_mode)

    def _add_widgets(self, layout: QVBoxLayout) -> None:
        inputs = QFormLayout()
        inputs.addRow(tr("Target"), self.mode_box)
        inputs.addRow(tr("Imagery"), self.imagery_box)
        inputs.addRow(tr("Samples"), self.samples_box)
        inputs.addRow(tr("Class field"), self.field_box)
        layout.addLayout(inputs)
        for widget in (
            self.class_list,
            self.new_class_edit,
            create_row([self.draw_button, self.undo_button]),
        ):
            layout.addWidget(widget)
        settings = QFormLayout()
        settings.addRow(tr("Brush"), self.brush_size_box)
        settings.addRow(tr("Opacity"), self.opacity_slider)
        layout.addLayout(settings)
        for widget in (self.status_label, self.uncertain_area_button, *self._review_widgets, self.run_button):
            layout.addWidget(widget)
