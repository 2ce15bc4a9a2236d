"""TerraSift's page in QGIS's Options dialog."""

from __future__ import annotations

from qgis.gui import QgsOptionsPageWidget, QgsOptionsWidgetFactory
from qgis.PyQt.QtWidgets import QFormLayout, QLabel, QLineEdit, QWidget

from ..core.i18n import tr
from ..core.specifications.common import REPORT_METADATA
from ..processing_provider.icons import load_icon
from ..processing_provider.report_metadata import read_default, store_default


class OptionsPage(QgsOptionsPageWidget):
    """Edits the default title, author and organisation of reports."""

    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setObjectName("TerraSiftOptions")
        self.line_edits = {
            parameter.id: QLineEdit(read_default(parameter.id)) for parameter in REPORT_METADATA
        }
        layout = QFormLayout(self)
        layout.addRow(
            QLabel(tr("Reports use these values unless an algorithm's advanced parameters set others."))
        )
        for parameter in REPORT_METADATA:
            layout.addRow(str(parameter.label), self.line_edits[parameter.id])

    def apply(self) -> None:
        """Store the values. QGIS calls this when the dialog is accepted."""
        for parameter_id, line_edit in self.line_edits.items():
            store_default(parameter_id, line_edit.text())


class OptionsPageFactory(QgsOptionsWidgetFactory):
    """Creates an `OptionsPage` each time the dialog opens."""

    def __init__(self) -> None:
        super().__init__("TerraSift", load_icon())

    def createWidget(self, parent: QWidget | None = None) -> OptionsPage:
        return OptionsPage(parent)
