"""Styling and grouping the layers that QGIS loads when an algorithm completes."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from qgis.core import (
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

from .styling import Style, apply_style

MAIN_OUTPUT = "OUTPUT"
_RUN_GROUP_PROPERTY = "terrasift/run"  # marks a run's group, so that the next run is not nested in it
# QGIS holds no reference to the Python half of a post-processor.
_pending_processors: list[_LayerPostProcessor] = []


class _LayerPostProcessor(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style | None) -> None:
        super().__init__()
        self._style = style
        self.on_styled: Style | None = None

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        apply_style(layer, self._style)
        if self.on_styled:
            self.on_styled(layer)
        _pending_processors.remove(self)


class _RunGroup:
    """Moves each layer of a run into one group of the layer tree as it is loaded, sorted by rank."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._group: QgsLayerTreeGroup | None = None
        self._ranks: list[int] = []

    def insert_layer(self, rank: int, layer: QgsMapLayer) -> None:
        node = layer.project() and layer.project().layerTreeRoot().findLayer(layer)
        if not node:
            return
        parent = node.parent()
        if self._group is None:
            container = parent.parent() if parent.customProperty(_RUN_GROUP_PROPERTY) else parent
            self._group = container.insertGroup(0, self._title)
            self._group.setCustomProperty(_RUN_GROUP_PROPERTY, True)
        index = bisect(self._ranks, rank)
        self._ranks.insert(index, rank)
        if node in self._group.children()[:index]:  # QGIS inserts a new layer next to the active one
            index += 1
        # A layer leaves the project when its last node is removed, so the new node is inserted first.
        self._group.insertLayer(index, layer).setExpanded(rank == 0)
        parent.removeChildNode(node)


def load_on_completion(context: QgsProcessingContext, path: Path, is_main: bool = False) -> None:
    """Have QGIS load a file that is no parameter's destination. The main one is placed on top."""
    output_name = MAIN_OUTPUT if is_main else path.stem
    details = QgsProcessingContext.LayerDetails(path.stem, context.project(), output_name)
    context.addLayerToLoadOnCompletion(str(path), details)


def style_when_loaded(context: QgsProcessingContext, uri: str, style: Style | None) -> None:
    """Give the layer at `uri` its stored style and then `style`, if QGIS is going to load it."""
    if context.willLoadLayerOnCompletion(uri):
        _pending_processors.append(_LayerPostProcessor(style))
        context.layerToLoadOnCompletionDetails(uri).setPostProcessor(_pending_processors[-1])


def group_when_loaded(
    context: QgsProcessingContext,
    algorithm: QgsProcessingAlgorithm,
    results: Mapping[str, object],
    uris: Iterable[str],
) -> None:
    """Put several layers into one group as they load: the main result on top, other rasters next, tables last.

    The files of an output directory are in reverse order of their names, so that later dates cover earlier ones.
    """
    destinations = {
        results.get(definition.name()): definition
        for definition in algorithm.destinationParameterDefinitions()
    }
    declared_order = list(destinations)

    def get_sort_key(uri: str) -> tuple[int, int]:
        definition = destinations.get(uri)
        is_raster = definition is None or definition.type() == "rasterDestination"
        is_loaded_as_main = context.layerToLoadOnCompletionDetails(uri).outputName == MAIN_OUTPUT
        # A model prefixes the name of the step.
        is_named_main = definition is not None and definition.name().rpartition(":")[2] == MAIN_OUTPUT
        if is_named_main or (is_raster and is_loaded_as_main):
            return 0, 0
        if definition is None:
            return 1, 0
        return 2 if is_raster else 3, declared_order.index(uri)

    sorted_uris = sorted(sorted(uris, reverse=True), key=get_sort_key)
    if len(sorted_uris) < 2:
        return
    group = _RunGroup(algorithm.displayName())
    for rank, uri in enumerate(sorted_uris):
        if not isinstance(context.layerToLoadOnCompletionDetails(uri).postProcessor(), _LayerPostProcessor):
            style_when_loaded(context, uri, None)
        context.layerToLoadOnCompletionDetails(uri).postProcessor().on_styled = partial(
            group.insert_layer, rank
        )
