"""The types with which an algorithm declares its parameters and outputs.

One declaration drives the QGIS dialog, the reading of its values, the validation of the Python API and the
generated reference. The declarations themselves are in `core.specifications`.
"""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, ClassVar, Generic, Literal, TypeVar, Union

from ..i18n import LazyText, tr
from .errors import TerraSiftError
from .limits import check_choice, check_range
from .redaction import redact_secrets

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Label = Union[str, LazyText]
Value = TypeVar("Value")
ParameterType = TypeVar("ParameterType", bound="Parameter")

PATH_TYPES = (str, os.PathLike)
_MAX_VALUE_LENGTH = 80  # characters of a value in an error message

# QGIS imports this module at start-up, so no `__eq__` or `__repr__` is generated.


@dataclass(frozen=True, eq=False, repr=False)
class Parameter:
    """An input or a destination of an algorithm.

    Parameters
    ----------
    id : str
        The name in QGIS, which saved models store.
    label, help : str or LazyText
        What the dialog shows.
    argument : str or None
        The workflow's argument; by default, `id` in lower case. "imagery.bands" is the field `bands` of the
        argument `imagery`. None if the workflow does not receive the value.
    optional : bool
        Whether the value may be left empty.
    advanced : bool
        Whether the dialog lists it under "Advanced parameters".
    added_later : bool
        Whether a release had the algorithm without this parameter, so that saved models may omit it.
    extra_types : tuple of types
        Further types that the Python API accepts, and passes to the workflow unchecked.
    """

    id: str
    label: Label
    help: Label = ""
    argument: str | None = ""
    optional: bool = False
    advanced: bool = False
    added_later: bool = False
    extra_types: tuple[type, ...] = ()

    accepted_types: ClassVar[tuple[type, ...]] = (object,)
    type_name: ClassVar[str] = ""

    def __post_init__(self) -> None:
        if self.argument == "":
            object.__setattr__(self, "argument", self.id.lower())

    @property
    def keyword(self) -> str:
        """The name under which a Python caller passes the value."""
        return (self.argument or self.id).rpartition(".")[2]

    @property
    def accepts_none(self) -> bool:
        """Whether the Python API accepts None."""
        return self.optional

    def validate(self, value: object) -> object:
        """Return a Python caller's value in its normal form, or raise `TerraSiftError` if it is invalid."""
        value = _unwrap_scalar(value)
        if value is None:
            return None if self.accepts_none else require_argument(self.keyword, value)
        return value if isinstance(value, self.extra_types) else self._validate_value(value)

    def _validate_value(self, value: object) -> object:
        self._check_type(value)
        return value

    def _check_type(self, value: object) -> None:
        is_bool_for_number = isinstance(value, bool) and not {bool, object} & set(self.accepted_types)
        if is_bool_for_number or not isinstance(value, self.accepted_types):
            raise ArgumentTypeError.from_value(self.keyword, value, self.type_name)


class ArgumentTypeError(TerraSiftError):
    """An argument of the Python API has the wrong type."""

    @classmethod
    def from_value(cls, name: str, value: object, expected: str) -> ArgumentTypeError:
        """Build the error for the argument `name`, where `expected` names the accepted types."""
        text = " ".join(redact_secrets(repr(value)).split())
        return cls(
            tr(
                "{name}={value} has type {type}; expected {expected}.",
                name=name,
                value=text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}…",
                type=type(value).__name__,
                expected=expected,
            )
        )


@dataclass(frozen=True, eq=False, repr=False)
class Numeric(Parameter, Generic[Value]):
    """A number from `minimum` to `maximum`, inclusive.

    An optional one starts empty in the dialog, and is `default` if it is left so. With `zero_is_unset`, 0 is
    accepted too and stands for None.
    """

    default: Value = None  # type: ignore[assignment]
    minimum: float = -math.inf
    maximum: float = math.inf
    zero_is_unset: bool = False
    decimals: int | None = None

    @property
    def accepts_none(self) -> bool:
        return self.optional and self.default is None

    def _validate_value(self, value: object) -> object:
        self._check_type(value)
        if self.zero_is_unset and value == 0:
            return None
        if math.isfinite(self.minimum) or math.isfinite(self.maximum):  # otherwise NaN is valid too
            check_range(self.id, value, self.minimum, self.maximum)  # type: ignore[arg-type]
        return value


class Integer(Numeric[int]):
    """An integer."""

    accepted_types = (numbers.Integral,)
    type_name = "int"


class Number(Numeric[float]):
    """A real number."""

    accepted_types = (numbers.Real,)
    type_name = "float"


class NumberOrRaster(Number):
    """A constant, or a raster with a value for each location. The dialog shows a text box."""

    def _validate_value(self, value: object) -> object:
        return super()._validate_value(value) if isinstance(value, numbers.Real) else value


class Boolean(Parameter):
    """A check box, which is clear by default."""

    accepted_types = (bool,)
    type_name = "bool"
    default = False


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Parameter, Generic[Value]):
    """One of `options`, which maps each Python value to its label. The first is the default.

    Saved models store the index of an option, so options are only ever appended.
    """

    options: Mapping[Value, Label] = field(default_factory=dict)

    @property
    def values(self) -> list[Value]:
        """The Python values, in dialog order."""
        return list(self.options)

    @property
    def default(self) -> Value:
        """The first value."""
        return self.values[0]

    @property
    def accepts_none(self) -> bool:
        return None in self.options

    def _validate_value(self, value: object) -> object:
        option_type = type(self.values[-1])
        if not isinstance(value, option_type):
            raise ArgumentTypeError.from_value(self.keyword, value, option_type.__name__)
        if isinstance(value, str):
            check_choice(self.id, value, [option for option in self.values if isinstance(option, str)])
        return value


class MultipleChoice(Choice[Value]):
    """Any number of `options`, and by default none. Only dialogs use it."""


@dataclass(frozen=True, eq=False, repr=False)
class Text(Parameter):
    """A line of text."""

    default: str = None  # type: ignore[assignment]

    accepted_types: ClassVar[tuple[type, ...]] = (str,)
    type_name = "str"


class CrsInput(Text):
    """A coordinate reference system, in any form that rasterio reads."""

    accepted_types = (object,)


@dataclass(frozen=True, eq=False, repr=False)
class FieldName(Text):
    """The name of a field of the vector parameter whose id is `layer`."""

    layer: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class ItemList(Parameter):
    """A list, in which one value stands for a list of one. The dialog takes comma-separated text.

    With `layer`, the id of a layer parameter, the dialog lists that layer's bands or fields instead.
    """

    optional: bool = True
    layer: str = ""

    def validate(self, value: object) -> list[object]:
        """Return the value as a list, or raise `TerraSiftError` if an item has the wrong type."""
        value = _unwrap_scalar(value)
        if isinstance(value, Iterable) and not self._is_single_item(value):
            items = [_unwrap_scalar(item) for item in value]
        else:
            items = [] if value is None else [value]
        for item in items:
            self._check_type(item)
        return items

    def _is_single_item(self, value: object) -> bool:
        return isinstance(value, (str, Mapping))


class ClassNameList(ItemList):
    """Class names or codes. The dialog also lists the classes of the other inputs, to be ticked."""


class IntegerList(ItemList):
    """Integers. The dialog also takes ranges such as 4-7."""

    accepted_types = (numbers.Integral,)
    type_name = "int"


class NumberList(ItemList):
    """Numbers, or text that the workflow parses."""

    accepted_types = (numbers.Real, str)
    type_name = "float | str"


class BandList(ItemList):
    """Band numbers from 1, or band names. The dialog also takes ranges such as 2-4."""

    accepted_types = (numbers.Integral, str)
    type_name = "int | str"


class FieldList(ItemList):
    """Field names."""

    accepted_types = (str,)
    type_name = "str"


@dataclass(frozen=True, eq=False, repr=False)
class RasterList(ItemList):
    """Rasters. `needs_layer` is as for `RasterInput`."""

    needs_layer: bool = False

    def _is_single_item(self, value: object) -> bool:
        return super()._is_single_item(value) or hasattr(value, "dtype")  # an array is one raster


@dataclass(frozen=True, eq=False, repr=False)
class BandRole(Parameter):
    """The band that has the role `id`, such as NIR. In Python, all roles share one dictionary.

    `layer` is as for `ItemList`.
    """

    layer: str = ""

    accepted_types = (Mapping,)
    type_name = "dict"


@dataclass(frozen=True, eq=False, repr=False)
class RasterInput(Parameter):
    """A raster. The code that opens it checks its type.

    Without `needs_layer`, QGIS does not open a file that is not in the project, which is faster.
    """

    needs_layer: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class VectorInput(Parameter):
    """Features of any geometry type, or a table with coordinate columns. The code that reads it checks its type."""

    polygons_only: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class PathParameter(Parameter):
    """A path. `file_filter` is in the syntax of Qt's file dialogs."""

    file_filter: Label = ""

    accepted_types: ClassVar[tuple[type, ...]] = PATH_TYPES
    type_name = "path"


class FileInput(PathParameter):
    """A file to read."""


class DirectoryInput(PathParameter):
    """A directory to read."""


@dataclass(frozen=True, eq=False, repr=False)
class Destination(PathParameter):
    """A path to write. With `create_by_default`, the dialog writes an optional one unless the user declines."""

    optional: bool = True
    create_by_default: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class FileDestination(Destination):
    """A file that is not a layer. With `has_default_path`, the workflow writes it even if it is left empty."""

    has_default_path: bool = False


class VectorDestination(Destination):
    """A vector file that the algorithm writes itself."""


class RasterDestination(Destination):
    """A GeoTIFF. In Python, None for a required one gives a temporary file."""

    accepts_none = True


class DirectoryDestination(Destination):
    """A directory. In Python, None gives a temporary directory."""

    accepts_none = True


@dataclass(frozen=True, eq=False, repr=False)
class FeatureSink(Destination):
    """A table or a vector layer that QGIS writes from a workflow's result.

    If it has an `argument`, that receives whether the user requested the sink.
    """

    argument: str | None = None
    geometry: Literal["point", "polygon", None] = None

    accepted_types = (bool,)
    type_name = "bool"
    accepts_none = False


@dataclass(frozen=True, eq=False, repr=False)
class OutputValue:
    """A value that an algorithm returns, and for which the user gives no destination."""

    id: str
    label: Label
    value_type: Literal["number", "text", "boolean", "raster", "vector"] = "number"


class Specification:
    """The parameters and outputs of one algorithm.

    Parameters
    ----------
    workflow : str or None
        The name of the workflow in the `terrasift` namespace; None if the algorithm calls none.
    entries : sequence of Parameter or OutputValue
        In dialog order.
    """

    def __init__(self, workflow: str | None, entries: Sequence[Parameter | OutputValue] = ()) -> None:
        self.workflow = workflow
        self.entries = entries
        self.parameters = {entry.id: entry for entry in entries if isinstance(entry, Parameter)}

    def validate(self, arguments: Mapping[str, object]) -> dict[str, object]:
        """Return the workflow's arguments in their normal form, or raise `TerraSiftError` for an invalid one."""
        return _validate_arguments(self.parameters.values(), arguments)


def validate_fields(instance: DataclassInstance, parameters: Iterable[Parameter]) -> None:
    """Validate and normalise, in place, the fields of a frozen dataclass that `parameters` declare."""
    values = {entry.name: getattr(instance, entry.name) for entry in fields(instance)}
    for name, value in _validate_arguments(parameters, values).items():
        object.__setattr__(instance, name, value)


def require_argument(name: str, value: Value | None) -> Value:
    """Return `value`, or raise `TerraSiftError` if it is None."""
    if value is None:
        raise TerraSiftError(tr("The argument {name} is missing.", name=name))
    return value


def as_advanced(parameter: ParameterType) -> ParameterType:
    """Return a copy that the dialog lists under "Advanced parameters"."""
    return replace(parameter, advanced=True)


def as_fields(argument: str, *parameters: Parameter) -> list[Parameter]:
    """Return copies whose values go to the fields of one argument, such as `imagery`."""
    return [replace(parameter, argument=f"{argument}.{parameter.argument}") for parameter in parameters]


def _validate_arguments(
    parameters: Iterable[Parameter], arguments: Mapping[str, object]
) -> dict[str, object]:
    """Validate the declared arguments. One such as `imagery` passes, since its own class validates its fields."""
    declared = {parameter.argument: parameter for parameter in parameters}
    return {
        name: declared[name].validate(value) if name in declared else value
        for name, value in arguments.items()
    }


def _unwrap_scalar(value: object) -> object:
    """Convert a numpy scalar to the built-in type."""
    return value.item() if getattr(value, "shape", None) == () else value  # type: ignore[attr-defined]
