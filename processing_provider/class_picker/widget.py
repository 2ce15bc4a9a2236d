"""The Processing widget of a `ClassNameList` parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from processing.gui.wrappers import WidgetWrapper
from qgis.core import QgsProcessingContext, QgsProcessingParameterDefinition, QgsProject
from qgis.gui import QgsAbstractProcessingParameterWidgetWrapper, QgsGui
from qgis.PyQt.QtCore import QObject
from qgis.PyQt.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QMenu, QToolButton, QWidget, QWidgetAction

from ...core.i18n import tr
from ...core.legend import make_label_key
from ..list_parsing import join_items, split_items
from .class_names import list_class_names


class ClassPicker(QWidget):
    """A text box, and a menu of check boxes that edits it. Classes are listed in the order in which they are ticked."""

    def __init__(self, list_names: Callable[[], Sequence[str]]) -> None:
        super().__init__()
        self._list_names = list_names
        self.line_edit = QLineEdit()
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.button = QToolButton()
        self.button.setText(tr("Select"))
        self.button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.button.setMenu(self.menu)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.line_edit)
        layout.addWidget(self.button)

    def _fill_menu(self) -> None:
        self.menu.clear()
        names = self._list_names()
        hint = (
            tr("Tick from the least to the most severe")
            if names
            else tr("No classes found; type their names")
        )
        self.menu.addAction(hint).setEnabled(False)
        selected_keys = set(map(make_label_key, split_items(self.line_edit.text())))
        for name in names:
            check_box = QCheckBox(name.replace("&", "&&"))
            check_box.setStyleSheet("padding: 3px 8px")
            check_box.setChecked(make_label_key(name) in selected_keys)
            check_box.toggled.connect(partial(self._set_selected, name))
            action = QWidgetAction(self.menu)  # unlike a checkable action, it leaves the menu open
            action.setDefaultWidget(check_box)
            self.menu.addAction(action)

    def _set_selected(self, name: str, is_selected: bool) -> None:
        names = [
            item
            for item in split_items(self.line_edit.text())
            if make_label_key(item) != make_label_key(name)
        ]
        self.line_edit.setText(join_items([*names, name] if is_selected else names))


class ClassPickerWrapper(WidgetWrapper):
    """Connects a `ClassPicker` to a dialog. Its value is text, as in models and on the command line."""

    _siblings: Sequence[QgsAbstractProcessingParameterWidgetWrapper] = ()

    def createWidget(self) -> ClassPicker:
        picker = ClassPicker(self._list_names)
        picker.line_edit.textChanged.connect(lambda: self.widgetValueHasChanged.emit(self))
        return picker

    def postInitialize(self, wrappers: Iterable[QgsAbstractProcessingParameterWidgetWrapper]) -> None:
        self._siblings = list(wrappers)

    def setValue(self, value: object) -> None:
        self.widget.line_edit.setText(
            value if isinstance(value, str) else join_items(split_items(value or None))
        )

    def value(self) -> str:
        return self.widget.line_edit.text()

    def _list_names(self) -> list[str]:
        context = QgsProcessingContext()
        context.setProject(QgsProject.instance())
        values = {
            wrapper.parameterDefinition().name(): wrapper.parameterValue() for wrapper in self._siblings
        }
        return list_class_names(values, context)


class WrapperSelector:
    """The class that the parameter's metadata names. It leaves the model designer its native widget.

    A factory in `QgsProcessingGuiRegistry` is not an alternative: the bindings free its Python wrappers while they
    are in use.
    """

    def __new__(
        cls, parameter: QgsProcessingParameterDefinition, dialog: QWidget, row: int, column: int
    ) -> QObject:
        if not hasattr(dialog, "childId"):
            return ClassPickerWrapper(parameter, dialog, row, column)
        registry = QgsGui.processingGuiRegistry()
        widget = registry.createModelerParameterWidget(
            dialog.model, dialog.childId, parameter, dialog.context
        )
        widget.setDialog(dialog)
        return widget
