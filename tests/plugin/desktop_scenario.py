"""A GUI scenario for test_plugin.py: the first session of a new user."""

import os
import sys

import qgis.utils
from qgis import processing
from qgis.core import QgsApplication
from support.gui_scenario import (
    click_menu_entry,
    collect_added_layers,
    facts,
    find_menus,
    iface,
    project,
    run_open_dialog,
    save_screenshot,
    start_scenario,
)


def collect_renderers(action):
    """Return the renderer type of each layer that `action` adds, by layer name."""
    return {
        layer.name(): layer.renderer() and layer.renderer().type() for layer in collect_added_layers(action)
    }


def get_sample_layer(name):
    return project.mapLayersByName(f"Simulated {name}")[0]


def get_algorithm_actions():
    submenus = [action.menu() for action in find_menus()[0].actions() if action.menu()]
    return {action.text(): action for submenu in submenus for action in submenu.actions()}


def get_algorithm_action(name):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"terrasift:{name}")
    return get_algorithm_actions()[f"{algorithm.displayName()}…"]


def run_in_dialog(algorithm_name, **parameters):
    dialog = processing.createAlgorithmDialog(f"terrasift:{algorithm_name}", parameters)
    dialog.show()
    renderers = collect_renderers(dialog.runButton().click)
    dialog.close()
    return renderers


def run_in_batch_dialog(algorithm_name, rows):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
    from processing.tools.dataobjects import createContext

    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"terrasift:{algorithm_name}")
    dialog = BatchAlgorithmDialog(algorithm, parent=iface.mainWindow())
    panel = dialog.mainWidget()
    panel.checkLoadLayersOnCompletion.setChecked(True)
    for row_index, row in enumerate(rows):
        if row_index >= panel.batchRowCount():
            panel.addRow()
        for name, value in row.items():
            column_index = panel.parameter_to_column[name]
            if algorithm.parameterDefinition(name).isDestination():
                panel.tblParameters.cellWidget(row_index + 1, column_index).setValue(value)
            else:
                panel.wrappers[row_index][column_index].setParameterValue(value, createContext())
    return collect_renderers(dialog.runAlgorithm)


def inspect_start_up():
    facts["heavy_modules_at_start"] = [
        name for name in ("numba", "rasterio", "skimage", "torch") if name in sys.modules
    ]
    labels = get_algorithm_actions()
    algorithms = QgsApplication.processingRegistry().providerById("terrasift").algorithms()
    facts["algorithms_missing_from_menu"] = [
        algorithm.name() for algorithm in algorithms if f"{algorithm.displayName()}…" not in labels
    ]


def load_sample_data():
    facts["sample_renderers"] = collect_renderers(lambda: click_menu_entry("Load sample data"))
    scene = get_sample_layer("dryland, 2025")
    facts["project_has_scene_crs"] = project.crs() == scene.crs()
    facts["scene_red_band"] = scene.renderer().redBand()


def run_main_algorithms():
    before, after = get_sample_layer("dryland, 2015"), get_sample_layer("dryland, 2025")
    outputs = dict.fromkeys(("UNCERTAINTY", "POLYGONS", "AREAS"), "TEMPORARY_OUTPUT")
    facts["cluster_renderers"] = run_in_dialog("fuzzycluster", INPUT=after, CLUSTERS=4, **outputs)
    facts["model_renderers"] = run_in_dialog("oilpatches", INPUT=get_sample_layer("oil in radar"))
    run_in_dialog("monitordesertification", INPUTS=[before.source(), after.source()], DATES="2015, 2025")
    facts["layer_groups"] = [
        [node.name() for node in group.children()] for group in project.layerTreeRoot().findGroups(True)
    ]
    save_screenshot("groups")


def use_menu_entries():
    get_algorithm_action("traininglayer").trigger()
    facts["layers_from_menu_dialog"] = [layer.name() for layer in run_open_dialog()]


def run_other_dialogs():
    facts["training_layer_renderers"] = run_in_dialog("traininglayer", CLASSES="sand, water")
    source = get_sample_layer("dryland, 2025").source()
    rows = [
        {"INPUT": source, "CLUSTERS": count, "OUTPUT": os.path.abspath(f"k{count}.tif")} for count in (2, 3)
    ]
    facts["batch_renderers"] = run_in_batch_dialog("fuzzycluster", rows)


def reload_and_unload():
    qgis.utils.reloadPlugin("terrasift")
    facts["menu_count_after_reload"] = len(find_menus())
    facts["renderers_after_reload"] = run_in_dialog("multithreshold", INPUT=get_sample_layer("oil in radar"))
    qgis.utils.unloadPlugin("terrasift")
    facts["menu_count_after_unload"] = len(find_menus())
    facts["has_provider_after_unload"] = bool(QgsApplication.processingRegistry().providerById("terrasift"))


def run_scenario():
    inspect_start_up()
    load_sample_data()
    run_main_algorithms()
    use_menu_entries()
    run_other_dialogs()
    reload_and_unload()


start_scenario(run_scenario)
