"""A GUI scenario for test_dock.py and the correction benchmark: land classes and oil are corrected by clicking.

`config` has the paths "imagery", "oil_imagery" and "truth" (class codes from 1, as .npy), "class_names",
"sample_pixels" (for each class, a list of column and row) and "window_size".
"""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import qgis.utils
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransform, QgsPointXY, QgsVectorLayer
from qgis.PyQt.QtCore import QPoint, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QMessageBox
from support.gui_scenario import (
    LEFT_BUTTON,
    RIGHT_BUTTON,
    click_button,
    config,
    drag,
    facts,
    find_docks,
    iface,
    open_dock,
    pause,
    project,
    run_open_dialog,
    save_screenshot,
    start_scenario,
    wait_until,
)
from support.processes import list_child_pids, measure_cpu_seconds
from terrasift.processing_provider.dependencies import environment

LOOP_RADIUS = 90  # pixels of the imagery
FIRST_PIXEL, SECOND_PIXEL = config["sample_pixels"][0][:2]  # of the first class


class DisplayEvent(NamedTuple):
    view: object
    wall_seconds: float
    cpu_seconds: float


canvas = iface.mapCanvas()
display_events = []
timings = []  # one for each call of wait_for_preview


def to_screen_point(layer, column, row):
    pixel_size, extent = layer.rasterUnitsPerPixelX(), layer.extent()
    point = QgsPointXY(
        extent.xMinimum() + (column + 0.5) * pixel_size, extent.yMaximum() - (row + 0.5) * pixel_size
    )
    to_canvas = QgsCoordinateTransform(layer.crs(), canvas.mapSettings().destinationCrs(), project)
    point = canvas.getCoordinateTransform().transform(to_canvas.transform(point))
    return QPoint(round(point.x()), round(point.y()))


def click_pixel(layer, column, row, button=LEFT_BUTTON):
    QTest.mouseClick(canvas.viewport(), button, pos=to_screen_point(layer, column, row))


def wait_for_preview(action, *arguments):
    """Call `action`, and return the classes of the final preview that follows."""
    display_events.clear()
    start_time, start_cpu_seconds = time.monotonic(), measure_cpu_seconds()
    action(*arguments)
    action_seconds = time.monotonic() - start_time
    blocked_seconds = wait_until(lambda: display_events and not display_events[-1].view.is_draft)
    first, last = display_events[0], display_events[-1]
    timings.append(
        {
            "first_update_seconds": first.wall_seconds - start_time,
            "final_map_seconds": last.wall_seconds - start_time,
            "gui_blocked_seconds": max(action_seconds, blocked_seconds),
            "first_update_cpu_seconds": first.cpu_seconds - start_cpu_seconds,
        }
    )
    return gdal.Open(str(last.view.path)).ReadAsArray()


def compute_accuracy(classes):
    return float((classes == np.load(config["truth"])).mean())


def add_imagery(path):
    layer = iface.addRasterLayer(path, Path(path).stem)
    pause()
    iface.zoomToActiveLayer()
    pause()
    return layer


def open_correction_dock():
    dock = open_dock("Correct by clicking")
    dock.preview_displayed.connect(
        lambda view: display_events.append(DisplayEvent(view, time.monotonic(), measure_cpu_seconds()))
    )
    wait_until(dock.widget().isEnabled)
    pause()
    return dock


def preview_full_extent(imagery):
    iface.setActiveLayer(imagery)
    return wait_for_preview(iface.zoomToActiveLayer)


def run_on_full_scene(dock):
    click_button(dock.panel.run_button)
    layers = run_open_dialog()
    classes = next(
        gdal.Open(layer.source()).ReadAsArray() for layer in layers if layer.providerType() == "gdal"
    )
    project.removeMapLayers([layer.id() for layer in layers])
    return classes


def add_classes(panel, names):
    for name in names:
        QTest.keyClicks(panel.new_class_edit, name)
        QTest.keyClick(panel.new_class_edit, Qt.Key.Key_Return)


def add_samples(imagery, class_number, pixels):
    QTest.keyClick(canvas, str(class_number))
    for column, row in pixels:
        click_pixel(imagery, column, row)


def add_samples_of_classes(imagery, pixels_by_class):
    for class_number, pixels in enumerate(pixels_by_class, 1):
        add_samples(imagery, class_number, pixels)


def train_by_clicking(dock, imagery):
    """Sample every class, the last one click by click, and return the final preview."""
    panel, class_names = dock.panel, config["class_names"]
    *first_classes_pixels, last_class_pixels = config["sample_pixels"]
    add_classes(panel, class_names[:-1])
    classes = wait_for_preview(add_samples_of_classes, imagery, first_classes_pixels)
    facts["accuracy_without_last_class"] = compute_accuracy(classes)
    wait_for_preview(add_classes, panel, class_names[-1:])  # the layer already has a style
    for pixel in last_class_pixels:
        classes = wait_for_preview(add_samples, imagery, len(class_names), [pixel])
    facts["land_click_timings"] = timings[-len(last_class_pixels) :]
    facts["accuracy_with_all_classes"] = compute_accuracy(classes)
    facts["sample_count"] = panel.samples_box.currentLayer().featureCount()
    save_screenshot("land")
    facts["land_pixels_unlike_algorithm"] = int((run_on_full_scene(dock) != classes).sum())
    return classes


def edit_samples(dock, imagery, original_classes):
    samples, (column, row) = dock.panel.samples_box.currentLayer(), FIRST_PIXEL
    loop = [
        to_screen_point(imagery, column + LOOP_RADIUS * np.cos(angle), row + LOOP_RADIUS * np.sin(angle))
        for angle in np.linspace(0, 6, 20)
    ]
    classes = wait_for_preview(drag, canvas.viewport(), loop)
    facts["pixels_changed_by_loop"] = int((classes != original_classes).sum())
    loop_area = max(feature.geometry().area() for feature in samples.getFeatures())
    facts["loop_area_in_pixels"] = loop_area / imagery.rasterUnitsPerPixelX() ** 2
    iface.mainWindow().activateWindow()
    classes = wait_for_preview(QTest.keyClick, canvas, "z", Qt.KeyboardModifier.ControlModifier)
    facts["pixels_changed_after_undo"] = int((classes != original_classes).sum())
    wait_for_preview(click_pixel, imagery, column, row, RIGHT_BUTTON)
    facts["sample_count_after_right_click"] = samples.featureCount()
    wait_for_preview(click_button, dock.panel.undo_button)


def change_view(dock, imagery):
    canvas.zoomByFactor(0.3)
    facts["zoomed_preview_shape"] = wait_for_preview(canvas.refresh).shape
    marker_point = dock.overlay.marker_point
    wait_for_preview(click_button, dock.panel.uncertain_area_button)
    facts["screen_pixels_from_marker"] = canvas.center().distance(marker_point) / canvas.mapUnitsPerPixel()
    if imagery.crs().isValid():
        wait_for_preview(project.setCrs, QgsCoordinateReferenceSystem("EPSG:3413"))
        save_screenshot("other-crs")
        project.setCrs(imagery.crs())
    preview_full_extent(imagery)


def remove_layers(dock, imagery):
    """Remove the sample layer and then the imagery, each just after a click, and return the samples' path."""
    samples, (column, row) = dock.panel.samples_box.currentLayer(), FIRST_PIXEL
    path = samples.source()
    add_samples(imagery, 1, [(column + 9, row)])
    QTimer.singleShot(
        300, lambda: click_button(QApplication.activeModalWidget().button(QMessageBox.StandardButton.Save))
    )
    project.removeMapLayer(samples.id())
    pause(1)
    facts["saved_sample_count_after_removal"] = QgsVectorLayer(path).featureCount()
    renderer = project.addMapLayer(QgsVectorLayer(path), False).renderer()
    facts["saved_style_labels"] = [category.label() for category in renderer.categories()]
    facts["has_preview_without_samples"] = bool(dock.overlay.path)
    wait_for_preview(dock.panel.samples_box.setLayer, project.addMapLayer(QgsVectorLayer(path, "reopened")))
    add_samples(imagery, 1, [(column, row + 9)])
    project.removeMapLayer(imagery.id())
    pause(1)
    facts["has_preview_without_imagery"] = bool(dock.overlay.path)
    return path


def correct_land():
    """Return the path of the sample layer."""
    imagery, dock = add_imagery(config["imagery"]), open_correction_dock()
    iface.zoomToActiveLayer()
    save_screenshot("empty")
    classes = train_by_clicking(dock, imagery)
    edit_samples(dock, imagery, classes)
    change_view(dock, imagery)
    samples_path = remove_layers(dock, imagery)
    dock.close()
    project.clear()
    return samples_path


def correct_oil():
    imagery, dock = add_imagery(config["oil_imagery"]), open_correction_dock()
    iface.zoomToActiveLayer()
    panel = dock.panel
    classes = wait_for_preview(QTest.keyClick, panel.mode_box, Qt.Key.Key_Down)
    facts["initial_oil_pixel_count"] = int((classes == 1).sum())
    wait_for_preview(QTest.keyClick, canvas, "n")
    save_screenshot("oil")
    facts["first_patch_status"] = panel.patch_label.text()

    wait_for_preview(QTest.keyClick, canvas, "r")
    pause(1)
    facts["oil_pixel_count_after_reject"] = int((preview_full_extent(imagery) == 1).sum())
    facts["oil_pixel_count_after_undo"] = int((wait_for_preview(click_button, panel.undo_button) == 1).sum())
    while not panel.accept_button.isEnabled():
        wait_for_preview(click_button, panel.next_patch_button)
    wait_for_preview(click_button, panel.accept_button)
    pause(1)
    preview_full_extent(imagery)

    QTest.keyClick(canvas, "2")  # not oil
    for column in (30, 60, 90):
        classes = wait_for_preview(click_pixel, imagery, column, 30)
    facts["oil_click_timings"] = timings[-3:]
    values = [feature["class"] for feature in panel.samples_box.currentLayer().getFeatures()]
    facts["oil_sample_count"], facts["not_oil_sample_count"] = values.count(1), values.count(0)
    facts["oil_layer_feature_count"] = len(values)
    facts["oil_pixels_unlike_algorithm"] = int(((run_on_full_scene(dock) == 1) != (classes == 1)).sum())
    dock.close()
    project.clear()


def unload_during_preview(samples_path):
    initial_item_count = len(canvas.scene().items())
    imagery, dock = add_imagery(config["imagery"]), open_correction_dock()
    dock.panel.samples_box.setLayer(project.addMapLayer(QgsVectorLayer(samples_path, "reopened")))
    pause(0.05)
    click_pixel(imagery, *SECOND_PIXEL)
    pause(0.05)
    qgis.utils.unloadPlugin("terrasift")
    pause(1.5)
    facts["saved_sample_count_after_unload"] = QgsVectorLayer(samples_path).featureCount()
    facts["dock_count_after_unload"] = len(find_docks())
    facts["added_canvas_item_count_after_unload"] = len(canvas.scene().items()) - initial_item_count
    facts["is_brush_active_after_unload"] = type(canvas.mapTool()).__name__ == "BrushTool"
    facts["temporary_files_after_unload"] = [str(path) for path in Path("temporary").glob("terrasift*/*")]


def stop_subprocess_between_clicks():
    imagery, dock = add_imagery(config["imagery"]), open_correction_dock()
    iface.zoomToActiveLayer()
    add_classes(dock.panel, config["class_names"])
    classes = wait_for_preview(add_samples_of_classes, imagery, config["sample_pixels"])
    facts["accuracy_before_exit"] = compute_accuracy(classes)
    facts["child_count_before_exit"] = len(list_child_pids(os.getpid()))
    environment.stop_subprocess()
    pause()
    click_pixel(imagery, *FIRST_PIXEL)
    wait_until(lambda: "subprocess has exited" in dock.panel.status_label.text())
    facts["accuracy_after_restart"] = compute_accuracy(wait_for_preview(click_button, dock.panel.undo_button))
    click_pixel(imagery, *FIRST_PIXEL)
    qgis.utils.unloadPlugin("terrasift")
    pause()
    facts["child_count_after_unload"] = len(list_child_pids(os.getpid()))
    facts["heavy_modules_in_qgis"] = [name for name in ("numba", "rasterio") if name in sys.modules]


def run_scenario():
    iface.mainWindow().setGeometry(0, 0, *config["window_size"])
    if config.get("stop_subprocess"):
        stop_subprocess_between_clicks()
        return
    samples_path = correct_land()
    correct_oil()
    unload_during_preview(samples_path)


start_scenario(run_scenario)
