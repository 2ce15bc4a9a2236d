"""Unsupervised change detection between two images, by IR-MAD."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..base.errors import NoValidPixelError
from ..base.number_format import format_area, format_percent
from ..base.summary import SummaryMixin
from ..base.table import Table
from ..desertification.change.spectral_change import MAGNITUDE, SpectralChangePredictor
from ..desertification.change.transitions import ChangeRule
from ..desertification.classifier.training import SCENE_SAMPLE_SIZE
from ..i18n import tr
from ..imagery.dates import SceneDate
from ..imagery.scene import Scene
from ..imagery.time_stack import TimeStack
from ..pipeline.mapping import MapTarget, OutputLike, map_scene, stage_float_layer
from ..pipeline.opening import ImageryLike, clip_scene, make_no_overlap_error, open_scene
from ..pipeline.reporting import build_limitations_section, build_map_sections, write_report
from ..pipeline.results import MapResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.sampling import sample_scene
from ..pipeline.steps import Step
from ..pipeline.time_stacks import check_overlap
from ..raster.source import PathLike
from ..raster.styles import ColourRamp
from ..report.page import Section, build_summary_section
from ..specifications.common import SEED
from ..specifications.desertification import CHANGE_THRESHOLD, SPECTRAL_CHANGE
from ..timeseries.inputs import Series
from ..timeseries.periods import mask_clouds, warn_if_seasons_differ
from ..timeseries.registration import MIN_CHANGE_DETECTION_SHIFT, register_scenes
from ..vector.features import VectorLike

MAGNITUDE_RAMP = ColourRamp(0, 4, ("#ffffff", "#fde9b0", "#f7a04b", "#d1332e", "#5c0a3c"))


@dataclass(frozen=True, repr=False)
class SpectralChangeResult(SummaryMixin):
    """The result of `spectral_change`: the change `map` and its areas."""

    summary_fields = ("changed_km2", "map")

    map: MapResult

    @property
    def areas(self) -> Table:
        """The unchanged and changed areas, by zone if there are zones."""
        return self.map.area_table

    @property
    def changed_km2(self) -> float | None:
        """The changed area of the entire map. None if the pixel size is unknown."""
        return self.map.areas.sum_km2([1])


@workflow(SPECTRAL_CHANGE)
def spectral_change(
    before: ImageryLike,
    after: ImageryLike,
    output: OutputLike = None,
    *,
    threshold: float = CHANGE_THRESHOLD.default,
    area: VectorLike | None = None,
    exclude: VectorLike | None = None,
    magnitude: PathLike | None = None,
    seed: int = SEED.default,
    run: Run = LOCAL,
) -> SpectralChangeResult:
    """Map where two images differ by more than their gains, offsets and noise explain.

    Parameters
    ----------
    before, after : imagery
        The two dates. Their units, bands and grids may differ; the map has the grid of `before`.
    output : path or MapOutput, optional
        The map to write, with 0 for unchanged and 1 for changed; by default, a temporary file. `MapOutput`
        adds a minimum mapping unit, zones, polygons and a report.
    threshold : float
        The magnitude above which a pixel has changed. A higher value detects less change.
    area, exclude : vectors, optional
        The area of interest, and polygons to exclude from it.
    magnitude : path, optional
        A raster to write, with the logarithm of the IR-MAD chi-square statistic in standard deviations of
        the unchanged pixels.
    seed : int
        The random seed. The same seed gives the same result.
    run : Run, optional
        Threads, a distributed scheduler, and callbacks for messages, progress and cancellation.

    Returns
    -------
    SpectralChangeResult
        `map`, the table `areas`, and `changed_km2`.

    Examples
    --------
    >>> terrasift.spectral_change("2015.tif", "2025.tif").changed_km2
    """
    target = MapTarget.stage(output, run)
    extras = {MAGNITUDE: stage_float_layer(magnitude, [MAGNITUDE], MAGNITUDE_RAMP, run, is_noisy=True)}
    opening_run, sampling_run, mapping_run = run.steps(Step.OPEN, Step.SAMPLE, Step.MAP)
    first, second = open_scene(before, opening_run), open_scene(after, opening_run, with_areas=False)
    stack = _align_scenes([first, second], area, exclude, opening_run.without_progress)
    scene = replace(stack.stack_dates(0, 1), metadata=replace(first.metadata, band_numbers=()))
    try:  # AREA may have changed entirely, so the statistics come from the full extent
        pixels = sample_scene(replace(scene, area=None), SCENE_SAMPLE_SIZE, seed, sampling_run)
    except NoValidPixelError:
        raise make_no_overlap_error(first.name, second.name) from None

    predictor = SpectralChangePredictor.fit(pixels, len(first.band_names), threshold)
    legend = ChangeRule(desert=(), graded=False).legend
    map_result = map_scene(scene, predictor, legend, target, run=mapping_run, extras=extras)
    result = SpectralChangeResult(map_result)
    if target.report:
        title = tr("Change from {before} to {after}", before=first.name, after=second.name)
        write_report(target.report, title, _build_sections(result), run)
    return result


def _align_scenes(
    scenes: list[Scene], area: VectorLike | None, exclude: VectorLike | None, run: Run
) -> TimeStack:
    """Mask clouds, and co-register the scenes on the first one's grid."""
    check_overlap(scenes)
    warn_if_seasons_differ([scene.metadata.dates[0] for scene in scenes if scene.metadata.dates], run)
    series = Series(inputs=scenes, area=area, exclude=exclude)
    stack = TimeStack.from_scenes(
        [SceneDate("1"), SceneDate("2")], [mask_clouds(scene, series, run) for scene in scenes]
    )
    stack = stack.clip_to_region(clip_scene(stack.scenes[0], area, exclude))
    registered = register_scenes(stack.scenes, stack.scenes[0], MIN_CHANGE_DETECTION_SHIFT, run)
    return replace(stack, scenes=tuple(registered))


def _build_sections(result: SpectralChangeResult) -> list[Section]:
    areas = result.map.areas
    summary = tr(
        "The spectrum changed on {area} ({percent}) of the area valid on both dates.",
        area=format_area(result.changed_km2),
        percent=format_percent(100 * areas.histogram.weights[1] / sum(areas.histogram.weights.values())),
    )
    limitation = tr(
        "Spectral change includes harvests, floods and unmasked clouds. A change that affects the entire scene "
        "equally is not detected, because it cannot be distinguished from a change of illumination."
    )
    return [
        build_summary_section(summary),
        build_limitations_section(limitation),
        *build_map_sections(result.map, areas),
    ]
