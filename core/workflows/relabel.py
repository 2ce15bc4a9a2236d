"""Renaming, merging and correcting the classes of a map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import rasterio

from ..base.colours import choose_class_colours
from ..base.errors import TerraSiftError
from ..base.parameters import require_argument
from ..base.summary import SummaryMixin
from ..base.table import Table
from ..i18n import tr
from ..imagery.scene import Scene
from ..legend import Legend, make_label_key
from ..pipeline.mapping import MapTarget, OutputLike, map_scene
from ..pipeline.opening import open_class_map, open_pixel_areas
from ..pipeline.rasters import RasterLike
from ..pipeline.reporting import build_map_sections, write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..pipeline.zonal_areas import measure_areas
from ..raster.class_histogram import Areas
from ..relabel.class_list import ClassList, list_new_names, parse_class_list
from ..relabel.corrections import read_corrections
from ..relabel.recoded_map import IdentityPredictor, RecodedMap, tabulate_changes
from ..relabel.recoding import Recoding
from ..relabel.report import build_change_sections
from ..relabel.votes import count_votes
from ..specifications.clustering import RELABEL
from ..standard_legends import STANDARD_LEGENDS, STANDARD_NODATA
from ..vector.features import Features, VectorLike

CHANGES_TAG = "TERRASIFT_RELABEL"


@dataclass(frozen=True, repr=False)
class RelabelResult(SummaryMixin):
    """The new `map`, the table of `changes` to its classes, and the samples' `votes` (None without samples)."""

    summary_fields = ("map",)

    map: MapResult
    changes: Table
    votes: Table | None

    @property
    def path(self) -> Path:
        """The path of the new map."""
        return self.map.path

    def __fspath__(self) -> str:
        return self.map.__fspath__()


@workflow(RELABEL)
def relabel(
    class_map: RasterLike,
    output: OutputLike = None,
    *,
    classes: ClassList | None = None,
    samples: VectorLike | None = None,
    class_field: str | None = None,
    legend: str | None = None,
    corrections: VectorLike | None = None,
    correction_field: str | None = None,
    desert_classes: Sequence[object] = (),
    pixel_size: float | None = None,
    nodata: int | None = None,
    run: Run = LOCAL,
) -> RelabelResult:
    """Rename, merge and correct the classes of a map. Classes that get the same name are merged.

    The steps are applied in this order: `legend`, `samples`, `classes`, `corrections`.

    Parameters
    ----------
    class_map : raster
        A raster of class codes, or the result of another workflow.
    output : path or MapOutput, optional
        The class map to write; by default, a temporary file. `MapOutput` adds a minimum mapping unit, polygons
        and a report.
    classes : str or dict, optional
        Old codes or names, and their new names: "1=water; 2,3=sand". The name "nodata" drops a class.
    samples : vectors, optional
        Labelled points, lines or polygons. Each class gets the majority label of the sample pixels in it.
    class_field : str, optional
        The field of `samples` that contains each feature's class.
    legend : str, optional
        "ESA CCI" or "WorldCover", for a map that uses the codes of that product.
    corrections : vectors, optional
        Polygons whose pixels are all set to the polygon's class.
    correction_field : str, optional
        The field of `corrections` that contains the class: a name or a code of the new map.
    desert_classes : sequence
        The new classes that are desert, in order of increasing severity. By default, the old desert classes.
    pixel_size : float, optional
        The pixel size in metres, for a map with no CRS.
    nodata : int, optional
        The nodata value, if the map does not declare it.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancellation.

    Returns
    -------
    RelabelResult
        `map`, and the tables `changes` and `votes`.

    Examples
    --------
    >>> terrasift.relabel("clusters.tif", classes="1=water; 2,3=sand", desert_classes="sand").map.areas
    """
    if not (classes or legend or desert_classes) and samples is None and corrections is None:
        raise TerraSiftError(tr("There is nothing to change; set CLASSES, SAMPLES, LEGEND or CORRECTIONS."))
    target, source = MapTarget.stage(output, run), open_class_map(class_map, run, nodata)
    source = source.with_nodata(STANDARD_NODATA) if legend else source
    measuring, sampling, comparing, mapping = run.steps(Step.MEASURE, Step.SAMPLE, Step.SAMPLE, Step.MAP)
    old_areas = measure_areas(source, open_pixel_areas(source.grid, pixel_size, run), None, measuring).whole
    named_areas = _apply_standard_legend(old_areas, legend, source.name) if legend else old_areas

    names: dict[int, str] = {}
    listed_names: dict[int, str] = {}
    colours: dict[object, str] = {}
    votes, sample_legend = None, Legend(())
    if samples is not None:
        features, field = Features.from_input(samples), require_argument("CLASS_FIELD", class_field)
        votes, sample_legend = count_votes(source, named_areas, samples=features, field=field, run=sampling)
        names.update(zip(votes.column("class"), votes.column("to_name")))
        colours = _get_style_colours(features, field)
    if classes:
        listed_names, listed_colours = parse_class_list(classes, named_areas.legend, run.feedback)
        names.update(listed_names)
        colours.update(listed_colours.items())
    recoding = Recoding.from_names(named_areas, names, sample_legend.get_codes_by_label(), run.feedback)
    if classes:  # a desert class that this date lacks has an area of 0
        desert_keys, listed = (
            set(map(make_label_key, desert_classes)),
            Legend.from_labels(list_new_names(classes)),
        )
        missing_names = [name for name in listed.names if recoding.find_code(name) is None]
        recoding = recoding.with_empty_classes(
            [name for name in missing_names if make_label_key(name) in desert_keys]
        )

    polygons = None
    if corrections is not None:
        field = require_argument("CORRECTION_FIELD", correction_field)
        recoding, polygons = read_corrections(
            Features.from_input(corrections), field, recoding, grid=source.grid, feedback=run.feedback
        )
    if not (legend or source.stored_legend.classes or source.palette):
        recoding = recoding.with_colours(
            dict(zip(recoding.new.names, choose_class_colours(recoding.new.names)))
        )
    new_legend = recoding.with_colours(colours).new
    if desert_classes:
        new_legend = new_legend.with_desert(desert_classes)

    def get_cause(code: int) -> str:
        """Return the step that changed a class. One that no step names changes if others are merged into it."""
        if code in names:
            return "list" if code in listed_names else "samples"
        return "legend" if legend else "list" if classes else "samples"

    recoded = RecodedMap(*source.reader.header, source, recoding.new_codes, polygons)
    changes = tabulate_changes(
        recoded, replace(recoding, old=old_areas.legend), old_areas, get_cause=get_cause, run=comparing
    )
    map_result = map_scene(
        Scene(recoded, old_areas.pixel_areas), IdentityPredictor(), new_legend, target, run=mapping
    )
    with rasterio.open(target.raster, "r+") as dataset:
        dataset.update_tags(**{CHANGES_TAG: changes.to_json()})
    if target.report:
        sections = [*build_map_sections(map_result, map_result.areas), *build_change_sections(changes, votes)]
        write_report(target.report, tr("Classes of {name}", name=source.name), sections, run)
    return RelabelResult(map_result, changes, votes)


def _get_style_colours(features: Features, field: str) -> dict[object, str]:
    """Return the colours of the layer's style, keyed by both the field's values and their display labels."""
    colours, labels = features.get_colours(field), features.get_labels(field)
    return {
        **colours,
        **{labels.get(make_label_key(value), value): colour for value, colour in colours.items()},
    }


def _apply_standard_legend(areas: Areas, legend_name: str, map_name: str) -> Areas:
    """Replace the legend of `areas` with the classes of a standard legend that occur in the map."""
    standard, map_codes = STANDARD_LEGENDS[legend_name](), set(areas.histogram.pixel_counts)
    if unknown_codes := sorted(map_codes - set(standard.codes)):
        raise TerraSiftError(
            tr(
                "{name} has values that LEGEND={legend} does not use ({values}); expected the legend of the map's product.",
                name=map_name,
                legend=legend_name,
                values=", ".join(map(str, unknown_codes[:15])),
            )
        )
    classes = tuple(entry for entry in standard.classes if entry.code in map_codes)
    desert = tuple(code for code in areas.legend.desert if code in map_codes)
    return replace(areas, legend=Legend(classes, desert))
