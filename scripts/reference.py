"""Write the algorithm reference, docs/algorithms.md. scripts/reference runs this.

It reads the provider's definitions, which the specifications generate, so that the bundled models are listed too.
"""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import terrasift
from qgis.analysis import QgsNativeAlgorithms
from qgis.core import QgsApplication, QgsProcessingAlgorithm, QgsProcessingParameterDefinition
from terrasift.core.base.parameters import Integer, Numeric, Parameter
from terrasift.core.i18n import set_language
from terrasift.processing_provider.algorithm import Algorithm
from terrasift.processing_provider.presentation import get_group_names

INTRODUCTION = """# Algorithms

<!-- scripts/reference generates this page. Edit core/specifications or the algorithms, not the page. -->

Every algorithm runs from the Processing toolbox, in batch mode, in a model, and from a shell:

```sh
qgis_process run terrasift:fuzzycluster -- INPUT=scene.tif CLUSTERS=5 OUTPUT=clusters.tif
```

A choice is given by its index. A parameter in **bold** is required. In a shell, an optional file or table
is written only if you name it.
"""
TYPE_NAMES = {
    "source": "vector layer",
    "multilayer": "rasters",
    "string": "text",
    "boolean": "true or false",
    "enum": "choice",
    "crs": "CRS",
    "sink": "table or vector layer",
    "rasterDestination": "GeoTIFF",
    "vectorDestination": "vector layer",
    "fileDestination": "file",
    "folderDestination": "directory",
    "outputNumber": "number",
    "outputString": "text",
    "outputBoolean": "true or false",
    "outputRaster": "raster",
    "outputVector": "vector layer",
}
MIN_SHARED_COUNT = 5  # an optional parameter that this many algorithms have is described once
Flag = QgsProcessingParameterDefinition.Flag


class ParameterRow(NamedTuple):
    """The Markdown cells that describe a parameter."""

    name: str
    type_name: str
    default: str
    description: str


def describe_type(definition: QgsProcessingParameterDefinition, parameter: Parameter | None) -> str:
    """Return the accepted values. `parameter` is the declaration, which a model's parameters do not have."""
    if definition.type() != "number":
        return TYPE_NAMES.get(definition.type(), definition.type())
    if isinstance(parameter, Numeric):
        if parameter.zero_is_unset:
            return f"{parameter.minimum:.10g} to {parameter.maximum:.10g}, or 0 for not set"
        if math.isinf(parameter.minimum):
            return "integer" if isinstance(parameter, Integer) else "number"
    return f"{definition.minimum():.10g} to {definition.maximum():.10g}"


def build_row(
    algorithm: QgsProcessingAlgorithm, definition: QgsProcessingParameterDefinition
) -> ParameterRow:
    """Describe one input or destination of an algorithm."""
    name = definition.name()
    parameter = algorithm.specification.parameters[name] if isinstance(algorithm, Algorithm) else None
    default = definition.defaultValue()
    has_default = isinstance(default, (bool, int, float, str))
    is_required = not has_default and not definition.flags() & Flag.FlagOptional
    sentences = [f"{definition.description()}."]
    if definition.type() == "enum":
        sentences.append(
            "; ".join(f"{index} {option}" for index, option in enumerate(definition.options())) + "."
        )
    sentences.append(definition.help())
    if definition.flags() & Flag.FlagAdvanced:
        sentences.append("*Advanced.*")
    return ParameterRow(
        name=f"**`{name}`**" if is_required else f"`{name}`",
        type_name=describe_type(definition, parameter),
        default=f"{default:g}" if isinstance(default, float) else str(default) if has_default else "",
        description=" ".join(filter(None, sentences)),
    )


def build_input_rows(algorithm: QgsProcessingAlgorithm) -> list[ParameterRow]:
    """Describe the parameters that are not destinations."""
    return [
        build_row(algorithm, definition)
        for definition in algorithm.parameterDefinitions()
        if not definition.isDestination()
    ]


def build_output_rows(algorithm: QgsProcessingAlgorithm) -> list[tuple[str, str, str]]:
    """Describe the destinations, and then the other outputs."""
    destinations = {
        definition.name(): build_row(algorithm, definition)
        for definition in algorithm.destinationParameterDefinitions()
    }
    return [(row.name, row.type_name, row.description) for row in destinations.values()] + [
        (f"`{output.name()}`", TYPE_NAMES.get(output.type(), output.type()), f"{output.description()}.")
        for output in algorithm.outputDefinitions()
        if output.name() not in destinations
    ]


def format_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a Markdown table."""
    lines = [headings, ("---",) * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def format_parameter_table(rows: Sequence[ParameterRow]) -> str:
    """Return a Markdown table of inputs."""
    return format_table(("Parameter", "Type or range", "Default", "Description"), rows)


def iter_algorithm_blocks(
    algorithm: QgsProcessingAlgorithm, shared_rows: Sequence[ParameterRow]
) -> Iterator[str]:
    """Yield the Markdown blocks of one algorithm's section."""
    yield f"### {algorithm.name()}\n"
    yield f"**{algorithm.displayName()}**. " + algorithm.shortHelpString().replace("\n", "\n\n") + "\n"
    rows = build_input_rows(algorithm)
    if specific_rows := [row for row in rows if row not in shared_rows]:
        yield format_parameter_table(specific_rows)
    if shared_names := [row.name for row in rows if row in shared_rows]:
        yield f"[Shared parameters](#shared-parameters): {', '.join(shared_names)}.\n"
    yield format_table(("Output", "Type", "Description"), build_output_rows(algorithm))


def iter_page_blocks(algorithms: Sequence[QgsProcessingAlgorithm]) -> Iterator[str]:
    """Yield the Markdown blocks of the page."""
    algorithms = sorted(algorithms, key=lambda algorithm: algorithm.name())
    groups = {
        group_name: [algorithm for algorithm in algorithms if algorithm.groupId() == group_id]
        for group_id, group_name in get_group_names().items()
    }
    row_counts = Counter(row for algorithm in algorithms for row in build_input_rows(algorithm))
    # A name may have several meanings, as NODATA has. Only the commonest is shared, so that links are unambiguous.
    commonest_rows = {row.name: row for row, _ in reversed(row_counts.most_common())}
    shared_rows = [
        row
        for row, count in row_counts.items()
        if count >= MIN_SHARED_COUNT and row == commonest_rows[row.name] and not row.name.startswith("*")
    ]
    yield INTRODUCTION
    yield format_table(
        ("Group", "Algorithms"),
        [
            (group_name, ", ".join(f"[{member.displayName()}](#{member.name()})" for member in members))
            for group_name, members in groups.items()
        ],
    )
    yield "## Shared parameters\n"
    yield format_parameter_table(shared_rows)
    for group_name, members in groups.items():
        yield f"## {group_name}\n"
        for algorithm in members:
            yield from iter_algorithm_blocks(algorithm, shared_rows)


def main() -> None:
    """Write the page, in English, to the path in the first argument."""
    application = QgsApplication([], False)
    application.initQgis()
    native_provider = QgsNativeAlgorithms()
    application.processingRegistry().addProvider(native_provider)
    plugin = terrasift.classFactory(None)
    set_language("en")
    plugin.initProcessing()
    Path(sys.argv[1]).write_text("\n".join(iter_page_blocks(plugin.provider.algorithms())), encoding="utf-8")
    plugin.unload()
    application.processingRegistry().removeProvider(native_provider)


if __name__ == "__main__":
    main()
