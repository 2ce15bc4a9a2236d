"""Reading the values of an algorithm's parameters as plain data, by their declared types."""

from __future__ import annotations

from functools import singledispatchmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from qgis.core import (
    NULL,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ..core.base import parameters
from ..core.base.errors import TerraSiftError
from ..core.i18n import tr
from ..core.requests.messages import RasterReference
from ..core.vector.features import Features
from .definitions import is_simple_raster_file
from .list_parsing import parse_bands, split_items, to_list
from .rasters import build_raster_reference
from .tables import TableId, identify_layer_table
from .vectors import get_layer_path, list_layer_files, read_features

if TYPE_CHECKING:
    from .algorithm import Algorithm, VariantMap

ParameterValue = Any  # its type follows from the parameter's declaration
Value = TypeVar("Value")

_NO_BAND = -1  # what QGIS's band selector gives for "not set"


class ParameterValues:
    """The parameter values of one run of an algorithm.

    Attributes
    ----------
    destinations : dict
        The path of each destination that has been read, by id.
    scratch_destinations : dict
        Paths for outputs that the user did not request but another output needs, by id.
    input_files, input_tables : list
        The files and the tables that QGIS has read, which no output may replace.
    """

    def __init__(self, algorithm: Algorithm, parameters: VariantMap, context: QgsProcessingContext) -> None:
        self.algorithm = algorithm
        self.parameters = parameters
        self.context = context
        self.destinations: dict[str, str] = {}
        self.scratch_destinations: dict[str, str] = {}
        self.input_files: list[str] = []
        self.input_tables: list[TableId] = []

    def get_raw(self, name: str) -> ParameterValue:
        """Return a value as it was typed or passed, or None if it is empty."""
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        elif isinstance(value, QgsProcessingFeatureSourceDefinition):
            value = value.source
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        return None if value is None or value in (NULL, "", []) else value

    def read(self, name: str) -> ParameterValue:
        """Return the value of a parameter in the form that a request carries."""
        return self._read_parameter(self.algorithm.specification.parameters[name])

    def read_if_declared(self, name: str) -> ParameterValue:
        """Return the value of a parameter, or None if the algorithm does not have it."""
        return self.read(name) if name in self.algorithm.specification.parameters else None

    def read_path(self, name: str) -> str | None:
        """Return the path of a destination, or None if it is not requested."""
        parameter = self.algorithm.specification.parameters[name]
        if name not in self.destinations and self.get_raw(name) is not None:
            is_layer = not isinstance(
                parameter, (parameters.FileDestination, parameters.DirectoryDestination)
            )
            self.destinations[name] = self._convert("OutputLayer" if is_layer else "FileOutput", name)
        path = self.destinations.get(name) or self.scratch_destinations.get(name)
        return path if parameter.optional else _require_value(name, path)

    def read_raster_layer(self, name: str) -> QgsRasterLayer:
        """Return QGIS's own layer, for rendering."""
        layer = _require_value(name, self._convert("RasterLayer", name))
        self.input_files += filter(None, [get_layer_path(layer)])
        return layer

    def read_vector_layer(self, name: str) -> QgsVectorLayer | None:
        """Return the entire layer, even if the parameter selects only some of its features."""
        return self.algorithm.parameterAsVectorLayer({name: self.get_raw(name)}, name, self.context)

    def is_selection(self, name: str) -> bool:
        """Return whether a vector parameter is limited to the selected features."""
        return getattr(self.parameters.get(name), "selectedFeaturesOnly", False)

    @singledispatchmethod
    def _read_parameter(self, parameter: parameters.Parameter) -> ParameterValue:
        raise TypeError(f"{parameter.id} has the unsupported type {type(parameter).__name__}")

    @_read_parameter.register(parameters.Number)
    def _read_number(self, parameter: parameters.Numeric) -> float | None:
        if not parameter.optional:
            return self._convert("Double", parameter.id)
        value = self.get_raw(parameter.id)
        try:
            number = parameter.default if value is None else float(value)
        except ValueError:  # QGIS would read it as 0
            raise TerraSiftError(
                tr(
                    '{name}="{value}" is not a number; expected digits with a decimal point.',
                    name=parameter.id,
                    value=value,
                )
            ) from None
        return None if parameter.zero_is_unset and number == 0 else number

    @_read_parameter.register(parameters.Integer)
    def _read_integer(self, parameter: parameters.Integer) -> int | None:
        if not parameter.optional:
            return self._convert("Int", parameter.id)
        number = self._read_number(parameter)
        if number is not None and not number.is_integer():
            raise _make_integer_error(parameter.id, number)
        return None if number is None else int(number)

    @_read_parameter.register(parameters.NumberOrRaster)
    def _read_number_or_raster(self, parameter: parameters.NumberOrRaster) -> float | RasterReference | None:
        """Read a number, which may have a decimal comma and the unit m/s, or else a raster."""
        value = self.get_raw(parameter.id)
        if value is None:
            return None
        try:
            return float(str(value).replace(",", ".").removesuffix("m/s"))
        except ValueError:
            return self._describe_layer(parameter.id)

    @_read_parameter.register(parameters.Boolean)
    def _read_boolean(self, parameter: parameters.Boolean) -> bool:
        return self._convert("Boolean", parameter.id)

    @_read_parameter.register(parameters.Choice)
    def _read_choice(self, parameter: parameters.Choice) -> object:
        return parameter.values[self._convert("Enum", parameter.id)]

    @_read_parameter.register(parameters.MultipleChoice)
    def _read_multiple_choice(self, parameter: parameters.MultipleChoice) -> list[object]:
        if self.get_raw(parameter.id) is None:  # QGIS would read it as the first option
            return []
        return [parameter.values[index] for index in self._convert("Enums", parameter.id)]

    @_read_parameter.register(parameters.Text)
    def _read_text(self, parameter: parameters.Text) -> str | None:
        return self._convert("String", parameter.id).strip() or None

    @_read_parameter.register(parameters.CrsInput)
    def _read_crs(self, parameter: parameters.CrsInput) -> str | None:
        """Read a CRS. Text that QGIS does not recognise is passed on, for core to parse or reject."""
        value = self.get_raw(parameter.id)
        if value is None:
            return None
        crs = self._convert("Crs", parameter.id)
        if not crs.isValid():
            return value if isinstance(value, str) else None
        return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt()

    @_read_parameter.register(parameters.ItemList)
    def _read_items(self, parameter: parameters.Parameter) -> list[str]:
        return split_items(self.get_raw(parameter.id))

    @_read_parameter.register(parameters.BandList)
    def _read_bands(self, parameter: parameters.Parameter) -> list[int | str]:
        return parse_bands(self._read_items(parameter))  # QGIS would read "1,2,3" as band 0

    @_read_parameter.register(parameters.IntegerList)
    def _read_integers(self, parameter: parameters.IntegerList) -> list[int | str]:
        items = self._read_bands(parameter)
        for item in items:
            if isinstance(item, str):
                raise _make_integer_error(parameter.id, item)
        return items

    @_read_parameter.register(parameters.BandRole)
    def _read_band_role(self, parameter: parameters.BandRole) -> dict[str, int | str]:
        return {parameter.id.lower(): band for band in self._read_bands(parameter)[:1] if band != _NO_BAND}

    @_read_parameter.register(parameters.RasterInput)
    def _read_raster(self, parameter: parameters.RasterInput) -> RasterReference | None:
        value = self.get_raw(parameter.id)
        if value is None and parameter.optional:
            return None
        if not parameter.needs_layer and self._is_unloaded_file(value):
            return RasterReference(value)
        return self._describe_layer(parameter.id)

    @_read_parameter.register(parameters.RasterList)
    def _read_rasters(self, parameter: parameters.RasterList) -> list[RasterReference]:
        """Read each item separately, since QGIS silently drops a layer that it cannot open from a list."""
        name = parameter.id
        references = []
        for item in to_list(self.get_raw(name)):
            if not parameter.needs_layer and self._is_unloaded_file(item):
                references.append(RasterReference(item))
                continue
            layers = self.algorithm.parameterAsLayerList({name: item}, name, self.context)
            is_raster = any(layer.providerType() == "gdal" for layer in layers)
            if not is_raster and isinstance(item, str) and Path(item).exists():
                references.append(RasterReference(item))  # a product, or a netCDF that QGIS opens as a mesh
            else:
                layers = _require_value(name, layers or None)
                references += [build_raster_reference(layer, self.context) for layer in layers]
        return references

    @_read_parameter.register(parameters.VectorInput)
    def _read_features(self, parameter: parameters.VectorInput) -> Features | None:
        if self.get_raw(parameter.id) is None:
            return None
        layer = self.read_vector_layer(parameter.id)
        if layer:
            self.input_files += list_layer_files(layer)
            self.input_tables.append(identify_layer_table(layer))
        return read_features(_require_value(parameter.id, self._convert("Source", parameter.id)), layer)

    @_read_parameter.register(parameters.PathParameter)
    def _read_input_path(self, parameter: parameters.PathParameter) -> str | None:
        return self._convert("File", parameter.id) or None

    @_read_parameter.register(parameters.Destination)
    def _read_destination(self, parameter: parameters.Destination) -> str | None:
        return self.read_path(parameter.id)

    @_read_parameter.register(parameters.FeatureSink)
    def _is_sink_requested(self, parameter: parameters.FeatureSink) -> bool:
        return self.get_raw(parameter.id) is not None

    def _describe_layer(self, name: str) -> RasterReference:
        """Describe a raster layer. A file that QGIS cannot open, such as a multi-variable netCDF, is left to core."""
        layer = self._convert("RasterLayer", name)
        if layer is None and isinstance(self.get_raw(name), str):
            return RasterReference(self.get_raw(name))
        return build_raster_reference(_require_value(name, layer), self.context)

    def _is_unloaded_file(self, value: object) -> bool:
        """Return whether `value` is a simple raster file with no layer, and so with no overrides in QGIS."""
        return (
            is_simple_raster_file(value)
            and QgsProcessingUtils.mapLayerFromString(value, self.context, False) is None
        )

    def _convert(self, type_name: str, name: str) -> ParameterValue:
        """Call QGIS's `parameterAs<type_name>`."""
        return getattr(self.algorithm, f"parameterAs{type_name}")(self.parameters, name, self.context)


def _require_value(name: str, value: Value | None) -> Value:
    if value is None:
        raise TerraSiftError(tr("{name} is missing or cannot be opened; check its path.", name=name))
    return value


def _make_integer_error(name: str, value: object) -> TerraSiftError:
    return TerraSiftError(tr('{name} contains "{value}"; expected an integer.', name=name, value=value))
