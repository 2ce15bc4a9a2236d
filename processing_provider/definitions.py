"""QGIS's parameter and output definitions for the entries of a specification."""

from __future__ import annotations

import math
import os

from qgis.core import (
    Qgis,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingOutputBoolean,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputString,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBand,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
)

from ..core.base import parameters
from ..core.base.parameters import OutputValue, Parameter
from ..core.i18n import tr

MAX_INTEGER = 2**31 - 1  # QGIS stores an integer parameter in 32 bits
_SIMPLE_RASTER_SUFFIXES = (".tif", ".tiff", ".vrt", ".jp2", ".safe", ".jpg", ".jpeg", ".png", ".bmp")
_CLASS_PICKER = f"{__package__}.class_picker.widget.WrapperSelector"  # imported only by a dialog
_Flag = QgsProcessingParameterDefinition.Flag
_SOURCE_TYPES = {
    "point": QgsProcessing.SourceType.TypeVectorPoint,
    "polygon": QgsProcessing.SourceType.TypeVectorPolygon,
    None: QgsProcessing.SourceType.TypeVector,
}
_OUTPUT_CLASSES = {
    "number": QgsProcessingOutputNumber,
    "text": QgsProcessingOutputString,
    "boolean": QgsProcessingOutputBoolean,
    "raster": QgsProcessingOutputRasterLayer,
    "vector": QgsProcessingOutputVectorLayer,
}


def define_output(output: OutputValue) -> QgsProcessingOutputDefinition:
    """Return QGIS's definition of an output, in the current language."""
    return _OUTPUT_CLASSES[output.value_type](output.id, str(output.label))


def define_parameter(parameter: Parameter) -> QgsProcessingParameterDefinition:
    """Return QGIS's definition of a parameter, in the current language."""
    create = _create_destination if isinstance(parameter, parameters.Destination) else _create_input
    definition = create(parameter, parameter.id, str(parameter.label))  # type: ignore[arg-type]
    definition.setHelp(str(parameter.help))
    if isinstance(parameter, parameters.ClassNameList):
        definition.setMetadata({"widget_wrapper": {"class": _CLASS_PICKER}})
    # Older QGIS rejects a saved model that omits a required parameter, even one with a default.
    if parameter.optional or (parameter.added_later and Qgis.QGIS_VERSION_INT < 34400):
        definition.setFlags(definition.flags() | _Flag.FlagOptional)
    if parameter.advanced:
        definition.setFlags(definition.flags() | _Flag.FlagAdvanced)
    return definition


def is_simple_raster_file(value: object) -> bool:
    """Return whether `value` is the path of a raster that QGIS and core both open without further options."""
    return (
        isinstance(value, str) and value.lower().endswith(_SIMPLE_RASTER_SUFFIXES) and os.path.isfile(value)
    )


class _RasterDefinition(QgsProcessingParameterRasterLayer):
    """Accepts a simple file unopened; QGIS would read all over it to choose a contrast stretch."""

    def checkValueIsAcceptable(self, value: object, context: QgsProcessingContext | None = None) -> bool:
        return is_simple_raster_file(value) or super().checkValueIsAcceptable(value, context)


class _RasterListDefinition(QgsProcessingParameterMultipleLayers):
    """Accepts simple files unopened, as `_RasterDefinition` does."""

    def checkValueIsAcceptable(self, value: object, context: QgsProcessingContext | None = None) -> bool:
        items = value if isinstance(value, list) and value else [value]
        return all(map(is_simple_raster_file, items)) or super().checkValueIsAcceptable(value, context)


def _create_input(parameter: Parameter, name: str, label: str) -> QgsProcessingParameterDefinition:
    if isinstance(parameter, parameters.Numeric) and not isinstance(parameter, parameters.NumberOrRaster):
        return _create_number(parameter, name, label)
    if isinstance(parameter, parameters.Boolean):
        return QgsProcessingParameterBoolean(name, label, parameter.default)
    if isinstance(parameter, parameters.Choice):
        options = [str(option) for option in parameter.options.values()]
        if isinstance(parameter, parameters.MultipleChoice):
            return QgsProcessingParameterEnum(name, label, options, allowMultiple=True)
        return QgsProcessingParameterEnum(name, label, options, defaultValue=0)
    if isinstance(parameter, parameters.RasterInput):
        return _RasterDefinition(name, label)
    if isinstance(parameter, parameters.RasterList):
        return _RasterListDefinition(name, label, QgsProcessing.SourceType.TypeRaster)
    if isinstance(parameter, parameters.VectorInput):
        source_type = _SOURCE_TYPES["polygon" if parameter.polygons_only else None]
        return QgsProcessingParameterFeatureSource(name, label, [source_type])
    if isinstance(parameter, (parameters.BandRole, parameters.BandList)) and parameter.layer:
        is_list = isinstance(parameter, parameters.BandList)
        return QgsProcessingParameterBand(name, label, None, parameter.layer, allowMultiple=is_list)
    if isinstance(parameter, (parameters.FieldName, parameters.FieldList)):
        is_list = isinstance(parameter, parameters.FieldList)
        return QgsProcessingParameterField(name, label, None, parameter.layer, allowMultiple=is_list)
    if isinstance(parameter, parameters.FileInput):
        # QGIS rejects whatever no filter matches, including a directory.
        file_filters = filter(None, [str(parameter.file_filter), f"{tr('All files')} (*)"])
        return QgsProcessingParameterFile(name, label, fileFilter=";;".join(file_filters))
    if isinstance(parameter, parameters.DirectoryInput):
        return QgsProcessingParameterFile(name, label, QgsProcessingParameterFile.Behavior.Folder)
    if isinstance(parameter, parameters.CrsInput):
        return QgsProcessingParameterCrs(name, label, parameter.default)
    return QgsProcessingParameterString(name, label, getattr(parameter, "default", None))


def _create_number(parameter: parameters.Numeric, name: str, label: str) -> QgsProcessingParameterNumber:
    # An optional integer is a raster value, which may need more than 32 bits.
    is_integer = isinstance(parameter, parameters.Integer) and not parameter.optional
    number_types = QgsProcessingParameterNumber.Type
    definition = QgsProcessingParameterNumber(
        name,
        label,
        number_types.Integer if is_integer else number_types.Double,
        None if parameter.optional else parameter.default,
    )
    maximum = min(parameter.maximum, MAX_INTEGER) if is_integer else parameter.maximum
    if math.isfinite(parameter.minimum):
        definition.setMinimum(0 if parameter.zero_is_unset else parameter.minimum)
    if math.isfinite(maximum):
        definition.setMaximum(maximum)
    if parameter.decimals is not None:
        definition.setMetadata({"widget_wrapper": {"decimals": parameter.decimals}})
    return definition


def _create_destination(
    parameter: parameters.Destination, name: str, label: str
) -> QgsProcessingParameterDefinition:
    if isinstance(parameter, parameters.FeatureSink):
        definition = QgsProcessingParameterFeatureSink(name, label, _SOURCE_TYPES[parameter.geometry])
    elif isinstance(parameter, parameters.RasterDestination):
        definition = QgsProcessingParameterRasterDestination(name, label)
    elif isinstance(parameter, parameters.VectorDestination):
        definition = QgsProcessingParameterVectorDestination(name, label)
    elif isinstance(parameter, parameters.DirectoryDestination):
        definition = QgsProcessingParameterFolderDestination(name, label)
    else:
        definition = QgsProcessingParameterFileDestination(name, label, str(parameter.file_filter))
    definition.setCreateByDefault(parameter.create_by_default or not parameter.optional)
    return definition
