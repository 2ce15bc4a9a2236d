"""A GUI scenario for test_widget.py: desert classes are ticked in dialogs, and the options page is edited."""

from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.modeler.ModelerParametersDialog import ModelerParametersDialog
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialogButtonBox,
    QLineEdit,
    QMessageBox,
    QWidget,
)
from support.gui_scenario import (
    click_button,
    config,
    facts,
    find_algorithm_dialog,
    iface,
    pause,
    project,
    start_scenario,
)
from terrasift.plugin.tasks import open_dialog
from terrasift.processing_provider.class_picker.widget import ClassPicker
from terrasift.processing_provider.report_metadata import read_default


def toggle_classes(algorithm, parameters, indices):
    """Open a dialog, and record the value after toggling some of the listed classes."""
    open_dialog(algorithm, parameters)
    pause()
    dialog = find_algorithm_dialog()
    picker = dialog.findChild(ClassPicker)
    picker.menu.popup(picker.button.mapToGlobal(picker.button.rect().bottomLeft()))
    check_boxes = picker.menu.findChildren(QCheckBox)
    for index in indices:
        check_boxes[index].click()
    pause()
    QApplication.primaryScreen().grabWindow(0).save(f"{algorithm}.png")
    picker.menu.close()
    facts[f"{algorithm}_value"] = dialog.createProcessingParameters()["DESERT_CLASSES"]
    dialog.close()
    pause()


def open_other_dialogs():
    """Record the widget of DESERT_CLASSES in the batch dialog and in the model designer."""
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("terrasift:detectchange")
    batch_dialog = BatchAlgorithmDialog(algorithm, iface.mainWindow())
    facts["batch_picker_count"] = len(batch_dialog.findChildren(ClassPicker))
    model = QgsProcessingModelAlgorithm()
    model_dialog = ModelerParametersDialog(algorithm, model)
    facts["model_picker_count"] = len(model_dialog.findChildren(ClassPicker))
    facts["model_parameter_ids"] = list(model_dialog.createAlgorithm().parameterSources())
    batch_dialog.close()


def enter_author():
    page = iface.mainWindow().findChild(QWidget, "TerraSiftOptions")
    page.findChildren(QLineEdit)[1].setText("A. Analyst")
    button_box = page.window().findChild(QDialogButtonBox, "buttonBox")
    click_button(button_box.button(QDialogButtonBox.StandardButton.Ok))


def dismiss_message_box():
    """Close the warning of Processing's own page, whose default output directory does not exist."""
    if isinstance(QApplication.activeModalWidget(), QMessageBox):
        QApplication.activeModalWidget().close()


def edit_options():
    timer = QTimer()
    timer.timeout.connect(dismiss_message_box)
    timer.start(200)
    QTimer.singleShot(0, enter_author)
    iface.showOptionsDialog(iface.mainWindow(), "TerraSiftOptions")
    timer.stop()
    facts["stored_author"] = read_default("AUTHOR")


def run_scenario():
    edit_options()
    imagery = iface.addRasterLayer(config["before"], "imagery")
    grades = iface.addRasterLayer(config["grades"], "grades")
    training = project.addMapLayer(QgsVectorLayer(config["training"], "training"))
    samples = {"INPUT": imagery, "TRAINING": training, "CLASS_FIELD": "cover", "DESERT_CLASSES": "Water"}
    toggle_classes("classifydesertification", samples, [1, 2, 0])
    toggle_classes("desertindices", {"INPUT": imagery}, [3, 4])
    toggle_classes("detectchange", {"BEFORE": grades, "AFTER": grades}, [4])

    open_other_dialogs()


start_scenario(run_scenario)
