"""A GUI scenario for test_dock.py: accuracy points are labelled with the keyboard and the mouse."""

import os

import qgis.utils
from osgeo import ogr
from qgis import processing
from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from support.gui_scenario import (
    LEFT_BUTTON,
    click_button,
    config,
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

POINTS_PATH = os.path.abspath("points.gpkg")
DOCK_TITLE = "Label accuracy points"


def read_saved_labels():
    dataset = ogr.Open(POINTS_PATH)
    return [point["reference"] for point in dataset.GetLayer(0)]


def inspect_first_point(dock, imagery, class_map):
    pause()
    wait_until(lambda: not dock.panes[0].canvas.isDrawing())
    facts["displayed_layers"] = [layer.name() for layer in dock.panes[0].canvas.layers()]
    facts["selectable_layers"] = [
        dock.panes[0].imagery_box.layer(index).name() for index in range(dock.panes[0].imagery_box.count())
    ]
    facts["is_map_visible_while_open"] = class_map in iface.mapCanvas().layers()
    facts["class_list_texts"] = [
        dock.panes[0].class_list.item(row).text() for row in range(dock.panes[0].class_list.count())
    ]
    facts["has_selected_class"] = dock.panes[0].class_list.currentRow() != -1
    outline = dock.panes[0].pixel_outline.asGeometry().boundingBox()
    point = dock.queue.current_point.geometry().asPoint()
    facts["outline_width_in_pixels"] = outline.width() / imagery.rasterUnitsPerPixelX()
    facts["outline_distance_from_point"] = outline.center().distance(point)
    facts["canvas_distance_from_point"] = dock.panes[0].canvas.center().distance(point)
    save_screenshot("labelling")


def label_and_correct(dock):
    QTest.keyClicks(dock, "2u 1")  # grass, unsure, skip, forest
    facts["labels_after_keys"] = read_saved_labels()[:5]
    QTest.keyClick(dock, Qt.Key.Key_Backspace)
    sand_position = dock.panes[0].class_list.visualItemRect(dock.panes[0].class_list.item(2)).center()
    QTest.mouseClick(dock.panes[0].class_list.viewport(), LEFT_BUTTON, pos=sand_position)
    facts["labels_after_correction"] = read_saved_labels()[:5]


def finish_and_assess(dock):
    facts["index_after_reopening"] = dock.queue.index
    class_names = [name for name, _ in dock.queue.choices]
    while dock.queue.current_point:
        QTest.keyClick(dock, str(class_names.index(dock.queue.current_point["name"]) + 1))
    facts["final_labels"] = read_saved_labels()
    click_button(dock.assess_button)
    facts["assessment_row_counts"] = sorted(layer.featureCount() for layer in run_open_dialog())


def remove_layers_and_unload(dock, imagery, points):
    click_button(dock.previous_button)
    project.removeMapLayer(imagery.id())
    pause()
    facts["displayed_layers_after_removal"] = [layer.name() for layer in dock.panes[0].canvas.layers()]
    project.removeMapLayer(points.id())
    QTest.keyClick(dock, "1")
    qgis.utils.unloadPlugin("terrasift")
    pause()
    facts["dock_count_after_unload"] = len(find_docks())
    facts["labels_after_unload"] = read_saved_labels()


def validate_change(imagery):
    """Label both dates of a change map's points, whose classes are forest, grass and sand (the desert)."""
    later = iface.addRasterLayer(config["later_imagery"], "later")
    change_map = iface.addRasterLayer(config["change_map"], "change")
    iface.addRasterLayer(config["class_map"], "topmost map")
    processing.run(
        "terrasift:samplepoints", {"INPUT": change_map, "COUNT": 12, "OUTPUT": os.path.abspath("change.gpkg")}
    )
    points = project.addMapLayer(QgsVectorLayer(os.path.abspath("change.gpkg"), "change points"))
    iface.setActiveLayer(points)
    dock = open_dock(DOCK_TITLE)
    for pane, layer in zip(dock.panes, (imagery, later)):
        pane.imagery_box.setLayer(layer)
    pause()
    dock.panes[1].canvas.zoomByFactor(0.5)
    facts["date_layers"] = [[layer.name() for layer in pane.canvas.layers()] for pane in dock.panes]
    facts["date_scales"] = [pane.canvas.scale() for pane in dock.panes]
    QTest.keyClicks(dock, "1331332u2")  # gain, loss, stable desert, unsure, and half of a point
    wait_until(lambda: not any(pane.canvas.isDrawing() for pane in dock.panes))
    save_screenshot("change")
    QTest.keyClick(dock, Qt.Key.Key_Backspace)
    QTest.keyClicks(dock, "12")
    facts["change_labels"] = [
        [point[name] for name in ("ref_before", "ref_after", "reference")] for point in points.getFeatures()
    ][:5]
    click_button(dock.assess_button)
    facts["change_assessment_row_counts"] = sorted(layer.featureCount() for layer in run_open_dialog())

    dock.points_box.setLayer(project.addMapLayer(QgsVectorLayer(config["released_points"], "0.2.0")))
    facts["released_point_count"] = len(dock.queue)
    facts["released_pane_count"] = sum(pane.isVisible() for pane in dock.panes)
    dock.close()
    pause()


def run_scenario():
    iface.mainWindow().setGeometry(0, 0, 1400, 900)
    imagery = iface.addRasterLayer(config["imagery"], "imagery")
    class_map = iface.addRasterLayer(config["class_map"], "map")
    processing.run("terrasift:samplepoints", {"INPUT": class_map, "COUNT": 12, "OUTPUT": POINTS_PATH})
    points = project.addMapLayer(QgsVectorLayer(POINTS_PATH, "points"))
    dock = open_dock(DOCK_TITLE)
    inspect_first_point(dock, imagery, class_map)
    label_and_correct(dock)
    dock.close()
    pause()
    facts["is_map_visible_after_closing"] = class_map in iface.mapCanvas().layers()
    dock = open_dock(DOCK_TITLE)
    finish_and_assess(dock)
    dock.close()
    pause()
    existing_ids = set(project.mapLayers())
    validate_change(imagery)
    project.removeMapLayers(list(set(project.mapLayers()) - existing_ids))
    remove_layers_and_unload(open_dock(DOCK_TITLE), imagery, points)


start_scenario(run_scenario)
