"""TerraSift's submenu of the Raster menu."""

from __future__ import annotations

import pkgutil
import time
from functools import partial

from qgis.core import QgsApplication, QgsMapLayer, QgsProcessingUtils, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QMenu

from ..core.i18n import tr
from ..processing_provider.dependencies.directories import get_profile_directory
from ..processing_provider.icons import load_icon
from ..processing_provider.presentation import get_group_names
from ..processing_provider.styling import apply_style
from .docks import ToolDock, create_transform
from .prompts import InstallPrompt
from .tasks import BackgroundRun, open_dialog

MAIN_ALGORITHMS = (  # listed first in their groups
    "segmentoil",
    "fuzzycluster",
    "classifydesertification",
    "monitordesertification",
    "trainunet",
    "classareas",
)
# Keyed by icon name, and imported on first use.
DOCK_CLASSES = {"correct": "correcting.dock:CorrectionDock", "label": "labelling.dock:LabellingDock"}
_SAMPLE_OUTPUTS = ("GROUND", "WATER", "SAR", "BEFORE", "AFTER", "ZONES", "TRAINING")  # bottom layer first


class PluginMenu:
    """The menu, and the docks and the background task that it has started."""

    def __init__(self, iface: QgisInterface, install_prompt: InstallPrompt) -> None:
        self._iface = iface
        self._install_prompt = install_prompt
        self._sample_run: BackgroundRun | None = None
        self._docks: dict[str, ToolDock] = {}
        self._menu = QMenu("TerraSift", iface.mainWindow())
        self._menu.setIcon(load_icon())
        self._add_algorithm_groups()
        self._menu.addSeparator()
        for name, label in (("correct", tr("Correct by clicking")), ("label", tr("Label accuracy points"))):
            self._menu.addAction(load_icon(name), label).triggered.connect(partial(self._open_dock, name))
        self._menu.addSeparator()
        self._menu.addAction(load_icon(), tr("Load sample data")).triggered.connect(self._generate_samples)
        iface.rasterMenu().addMenu(self._menu)

    def close(self) -> None:
        """Remove the menu, close its docks and cancel its tasks."""
        if self._sample_run:
            self._sample_run.cancel_and_wait()
        for dock in list(self._docks.values()):
            dock.close()
        self._iface.rasterMenu().removeAction(self._menu.menuAction())
        self._menu.deleteLater()

    def _add_algorithm_groups(self) -> None:
        """Add every algorithm, grouped as in the toolbox."""
        algorithms = QgsApplication.processingRegistry().providerById("terrasift").algorithms()
        algorithms.sort(
            key=lambda algorithm: (algorithm.name() not in MAIN_ALGORITHMS, algorithm.displayName())
        )
        for group_id, label in get_group_names().items():
            submenu = self._menu.addMenu(load_icon(group_id), label)
            for algorithm in (algorithm for algorithm in algorithms if algorithm.groupId() == group_id):
                action = submenu.addAction(algorithm.icon(), algorithm.displayName() + "…")
                action.triggered.connect(partial(self._open_dialog, algorithm.name()))

    def _open_dock(self, name: str, *_: object) -> None:
        if self._install_prompt.show_if_needed():
            return
        if name not in self._docks:
            self._docks[name] = pkgutil.resolve_name(f"{__package__}.{DOCK_CLASSES[name]}")(self._iface)
            self._docks[name].closed.connect(partial(self._docks.pop, name, None))
        self._docks[name].show()
        self._docks[name].raise_()

    def _open_dialog(self, algorithm_name: str, *_: object) -> None:
        open_dialog(algorithm_name, {})

    def _generate_samples(self) -> None:
        """Write the sample data to a new directory, as earlier copies may be open or edited."""
        if self._install_prompt.show_if_needed() or (self._sample_run and self._sample_run.is_running):
            return
        directory = get_profile_directory() / "samples" / time.strftime("%Y-%m-%d-%H%M%S")
        self._sample_run = BackgroundRun("sampledata", {"OUTPUT_FOLDER": str(directory)}, self._load_samples)

    def _load_samples(self, run: BackgroundRun) -> None:
        if not run.results:
            self._iface.messageBar().pushCritical("TerraSift", run.feedback.error_message)
            return
        project = QgsProject.instance()
        was_empty = not project.count()
        group = project.layerTreeRoot().insertGroup(0, tr("Simulated sample data"))
        layers = {}
        for name in _SAMPLE_OUTPUTS:
            temporary_layer = QgsProcessingUtils.mapLayerFromString(run.results[name], run.context)
            layer = layers[name] = run.context.temporaryLayerStore().takeMapLayer(temporary_layer)
            layer.setName(run.algorithm.outputDefinition(name).description())
            apply_style(layer, run.algorithm.get_styles(run.results).get(name))
            group.insertLayer(0, project.addMapLayer(layer, False)).setExpanded(name == "TRAINING")
        self._zoom_to_layer(layers["AFTER"], use_layer_crs=was_empty)

    def _zoom_to_layer(self, layer: QgsMapLayer, use_layer_crs: bool) -> None:
        QgsApplication.processEvents()  # the canvas first takes its CRS and extent from the new layers
        if use_layer_crs:  # QGIS takes the CRS of the training polygons, in which the scene is rotated
            QgsProject.instance().setCrs(layer.crs())
        canvas = self._iface.mapCanvas()
        to_canvas = create_transform(layer.crs(), canvas.mapSettings().destinationCrs())
        canvas.setExtent(to_canvas.transformBoundingBox(layer.extent()))
        canvas.refresh()
        self._iface.setActiveLayer(layer)
