"""The settings and the shell command that a report gives for repeating a run."""

from __future__ import annotations

from qgis.core import NULL, QgsCoordinateReferenceSystem, QgsMapLayer, QgsProcessing, QgsProcessingContext

from ..core.base.redaction import redact_secrets
from ..core.base.shell import quote_argument
from ..core.i18n import tr
from .list_parsing import to_list
from .parameter_values import ParameterValues


def format_settings(values: ParameterValues) -> dict[str, str]:
    """Return the value of every input as text, by id, including the defaults."""
    algorithm = values.algorithm
    settings = {tr("Algorithm"): f"terrasift:{algorithm.name()}"}
    for definition in algorithm.parameterDefinitions():
        if definition.isDestination():
            continue
        name = definition.name()
        value = values.get_raw(name)
        settings[name] = _format_value(definition.defaultValue() if value is None else value, values.context)
        if definition.type() == "enum" and not definition.allowMultiple():
            index = algorithm.parameterAsEnum(values.parameters, name, values.context)
            settings[name] += f" ({definition.options()[index]})"
        if values.is_selection(name):
            settings[name] += f" ({tr('selected features only')})"
    return settings


def format_command(values: ParameterValues) -> str:
    """Return the `qgis_process` command that repeats the run, without the values that are defaults."""
    words = [f"qgis_process run terrasift:{values.algorithm.name()} --"]
    for definition in values.algorithm.parameterDefinitions():
        name = definition.name()
        value = values.get_raw(name)
        if value == QgsProcessing.TEMPORARY_OUTPUT:
            is_directory = definition.type() == "folderDestination"
            value = name.lower() if is_directory else f"{name.lower()}.{definition.defaultFileExtension()}"
        if value is None or value == definition.defaultValue():
            continue
        for item in to_list(value):
            text = str(item).lower() if isinstance(item, bool) else _format_value(item, values.context)
            words.append(quote_argument(f"{name}={text}"))
    return " ".join(words)


def _format_value(value: object, context: QgsProcessingContext) -> str:
    """Format a value without passwords. A layer is given by its source, not by its id in the project."""
    if isinstance(value, (list, tuple)):
        return "; ".join(_format_value(item, context) for item in value)
    if isinstance(value, str):
        stores = [store for store in (context.project(), context.temporaryLayerStore()) if store is not None]
        value = next((layer for store in stores if (layer := store.mapLayer(value)) is not None), value)
    if isinstance(value, QgsCoordinateReferenceSystem):
        return value.authid() or value.toWkt()
    if isinstance(value, QgsMapLayer):
        return redact_secrets(value.publicSource())
    return "" if value in (None, NULL) else redact_secrets(str(value))
