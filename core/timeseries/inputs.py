"""The description of a time series, and opening its scenes as dated reflectance."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Union

from ..base.errors import TerraSiftError
from ..base.limits import check_limit
from ..base.parameters import validate_fields
from ..i18n import tr
from ..imagery.catalogue.items import INDEX_ROLE
from ..imagery.dates import SceneDate
from ..imagery.products.detection import find_products
from ..imagery.scene import Scene
from ..numerics.spectral_indices import ROLES
from ..pipeline.clouds import PROBE_COUNT
from ..pipeline.opening import ImageryLike, open_scene
from ..pipeline.reflectance import ReflectanceScene
from ..pipeline.run import Run
from ..pipeline.time_stacks import check_same_level
from ..raster.grid import CrsInput
from ..raster.shapes import ShapeIndex
from ..raster.source import PathLike
from ..specifications.timeseries import SERIES_FIELDS
from ..vector.features import Features, VectorLike
from .catalogue_scenes import open_catalogue_scenes
from .scene_collection import SceneCollection
from .scene_offsets import resolve_scene_offsets
from .seasons import DateLike, DateRange, get_day
from .variables import assemble_scenes

MAX_SCENES = 20_000
# From this many observations on, a small undetected cloud does no harm, so fewer blocks are probed for cloud.
MANY_OBSERVATIONS = 5
REDUCED_PROBE_COUNT = 24


class MissingDateError(TerraSiftError):
    """The acquisition date of a raster is required, but cannot be determined."""

    def __init__(self, name: str) -> None:
        super().__init__(tr("The acquisition date of {name} is unknown or ambiguous; give DATES.", name=name))


class EmptySeriesError(TerraSiftError):
    """The area of interest and the date range exclude every scene."""

    def __init__(self) -> None:
        super().__init__(tr("No scene intersects AREA between START and END in MONTHS; widen these filters."))


@dataclass(frozen=True)
class Series:
    """A time series of one region, from any combination of `inputs`, `products` and `scenes`.

    Parameters
    ----------
    inputs : sequence of imagery
        Rasters on any grids. For a trend, a raster may contain a vegetation index, with a band for each date.
    products : path, optional
        A directory of Landsat or Sentinel-2 products.
    scenes : vectors, optional
        Footprints from `find_scenes`.
    dates : sequence
        Years or ISO dates, one for each input or for each of their bands. By default, those of the files.
    start, end : year or ISO date, optional
        The date range. Both ends are included.
    months : sequence
        The months to use, as in "6-9" or [11, 12, 1]. By default, all.
    area, exclude : vectors, optional
        The area of interest, and polygons to exclude from it.
    crs : optional
        The CRS of the result. By default, the most common CRS of the scenes.
    resolution : float, optional
        The pixel size of the result in metres. By default, the finest of the scenes.
    scale, offset : float, optional
        For `inputs`, the reflectance or the index is value × scale + offset.
    bands : dict, optional
        The band number or name of "blue", "green", "red", "nir", "swir1" or "swir2", where the band names do
        not identify it.
    """

    inputs: Sequence[ImageryLike] = ()
    products: PathLike | None = None
    scenes: VectorLike | None = None
    dates: Sequence[object] = ()
    start: DateLike | None = None
    end: DateLike | None = None
    months: Sequence[object] = ()
    area: VectorLike | None = None
    exclude: VectorLike | None = None
    crs: CrsInput = None
    resolution: float | None = None
    scale: float | None = None
    offset: float | None = None
    bands: Mapping[str, int | str] | None = None

    def __post_init__(self) -> None:
        validate_fields(self, SERIES_FIELDS)
        if not self.inputs and not self.products and self.scenes is None:
            raise TerraSiftError(tr("Give INPUTS, PRODUCTS or SCENES."))
        check_limit(len(self.inputs), MAX_SCENES, tr("scenes"), tr("leave some out"))
        for name in ("area", "exclude"):  # read the files once
            if getattr(self, name) is not None:
                object.__setattr__(self, name, Features.from_input(getattr(self, name)))

    @classmethod
    def from_input(cls, series: SeriesLike) -> Series:
        """Convert a workflow's argument: a Series, the result of `find_scenes`, or one or more rasters."""
        if isinstance(series, SceneCollection):
            return cls(scenes=series)
        return series if isinstance(series, Series) else cls(series)  # type: ignore[arg-type]

    def assemble_scenes(self, run: Run) -> Series:
        """Return the series with one input for each scene of its data cubes and band files, unless it has `dates`."""
        return self if self.dates else replace(self, inputs=assemble_scenes(self.inputs, run))

    @property
    def date_range(self) -> DateRange:
        """`start`, `end` and `months`, parsed."""
        return DateRange.parse(self.start, self.end, self.months)

    @property
    def area_features(self) -> Features | None:
        """`area` as features."""
        return None if self.area is None else Features.from_input(self.area)

    @property
    def exclude_features(self) -> Features | None:
        """`exclude` as features."""
        return None if self.exclude is None else Features.from_input(self.exclude)


SeriesLike = Union[Series, SceneCollection, Sequence[ImageryLike], ImageryLike]


@dataclass(frozen=True)
class Acquisition:
    """A scene, and its date if it has one."""

    scene: Scene
    date: SceneDate | None

    @property
    def date_label(self) -> str | None:
        """The date as text, or None."""
        return self.date.label if self.date else None

    @property
    def overpass(self) -> Hashable:
        """A key that is equal for the tiles that one satellite acquired on one day."""
        has_day = self.date is not None and len(self.date.label) > len("YYYY-MM")
        return (self.date, self.scene.metadata.sensor) if has_day else id(self)


def open_acquisitions(
    series: Series, run: Run, needs_dates: bool = False, roles: Sequence[str] = ROLES
) -> list[Acquisition]:
    """Open the scenes in the series' area and date range as reflectance, in chronological order.

    Each scene remains on its own grid.

    Parameters
    ----------
    needs_dates : bool
        Raise MissingDateError for a scene without a date. A date range implies this.
    roles : sequence of str
        The bands to open from a catalogue. If it includes INDEX_ROLE, a scene of only an index is returned unconverted.
    """
    opening_run, conversion_run = run.split(2)
    local = filter_by_area(
        open_file_acquisitions(series, opening_run, needs_dates or series.date_range.is_limited), series
    )
    remote = open_catalogue_acquisitions(series, run.without_progress if local else conversion_run, roles)
    acquisitions = [*local, *remote]
    if not acquisitions:
        raise EmptySeriesError
    check_same_level([acquisition.scene for acquisition in acquisitions])
    converted = []
    for index, acquisition in enumerate(acquisitions):
        conversion_run.feedback.set_progress(index / len(acquisitions) if local else 1)
        scene = acquisition.scene
        if not (INDEX_ROLE in roles and scene.band_names == (INDEX_ROLE,)):
            scene = convert_to_reflectance(scene, series, run.without_progress, len(acquisitions))
        converted.append(replace(acquisition, scene=scene))
    return sort_acquisitions(converted)


def open_file_acquisitions(series: Series, run: Run, needs_dates: bool) -> list[Acquisition]:
    """Open the INPUTS and PRODUCTS that are in the date range, in input order and with their stored values."""
    series = series.assemble_scenes(run)
    products = find_products(Path(series.products)) if series.products else []
    if series.products and not products:
        raise TerraSiftError(
            tr(
                'PRODUCTS="{directory}" contains no Landsat or Sentinel-2 product.',
                directory=series.products,
            )
        )
    inputs, date_range, acquisitions = [*series.inputs, *products], series.date_range, []
    explicit_dates = parse_dates(series.dates, len(series.inputs or products))
    for index, imagery in enumerate(inputs):
        run.feedback.set_progress(index / len(inputs))
        date = explicit_dates[index] if index < len(explicit_dates) else None
        # Filter products by name first, so that an archive outside the date range is not extracted.
        product_index = index - len(series.inputs)
        name_date = _find_date_in_name(products[product_index]) if product_index >= 0 else None
        if (expected_date := date or name_date) and not date_range.contains(expected_date):
            continue
        scene = open_scene(imagery, run.without_progress, with_areas=False)
        date = date or (scene.metadata.dates[0] if len(scene.metadata.dates) == 1 else None)
        if date is None and needs_dates:
            raise MissingDateError(scene.name)
        if date is None or date_range.contains(date):
            acquisitions.append(Acquisition(scene, date))
    dates = [acquisition.date for acquisition in acquisitions]
    scenes = resolve_scene_offsets([acquisition.scene for acquisition in acquisitions], dates, run)
    return list(map(Acquisition, scenes, dates))


def open_catalogue_acquisitions(series: Series, run: Run, roles: Sequence[str] = ROLES) -> list[Acquisition]:
    """Open the SCENES that are in the series' area and date range."""
    if series.scenes is None:
        return []
    date_range, footprints = series.date_range, Features.from_input(series.scenes)
    scenes = open_catalogue_scenes(
        footprints, date_range=date_range, area=series.area_features, roles=roles, run=run
    )
    return [Acquisition(scene, scene.metadata.dates[0]) for scene in scenes]


def filter_by_area(acquisitions: Sequence[Acquisition], series: Series) -> list[Acquisition]:
    """Return the acquisitions that intersect the series' area of interest."""
    return [acquisition for acquisition in acquisitions if clip_to_series_area(acquisition.scene, series)]


def sort_acquisitions(acquisitions: Sequence[Acquisition]) -> list[Acquisition]:
    """Sort by date, sensor and name, so that an overpass is contiguous and the input order does not matter."""
    return sorted(
        acquisitions,
        key=lambda acquisition: (
            get_day(acquisition.date or SceneDate("")),
            str(acquisition.scene.metadata.sensor),
            acquisition.scene.name,
        ),
    )


def clip_to_series_area(scene: Scene, series: Series) -> Scene | None:
    """Restrict `scene` to the series' AREA, without EXCLUDE; return None if it does not intersect AREA."""
    area, exclude = (
        ShapeIndex.from_features(features, scene.grid) if features else None
        for features in (series.area_features, series.exclude_features)
    )
    if area and not area.shapes:
        return None
    return replace(scene, area=area or scene.area, exclude=exclude or scene.exclude)


def convert_to_reflectance(scene: Scene, series: Series, run: Run, observation_count: int = 1) -> Scene:
    """Return `scene` as cloud-masked reflectance.

    Parameters
    ----------
    observation_count : int
        The number of scenes that will be combined, which sets how thoroughly clouds are searched for.
    """
    search_scene = scene if scene.metadata.has_cloud_mask else clip_to_series_area(scene, series) or scene
    reflectance = ReflectanceScene.from_scene(
        search_scene,
        role_bands=series.bands or {},
        scale=series.scale,
        offset=series.offset,
        run=run,
        probe_count=PROBE_COUNT if observation_count < MANY_OBSERVATIONS else REDUCED_PROBE_COUNT,
    )
    return replace(reflectance.scene, area=scene.area, exclude=scene.exclude)


def parse_dates(texts: Sequence[object], expected_count: int) -> list[SceneDate]:
    """Parse DATES, which is empty or has `expected_count` dates. A range such as 2001-2020 lists each year."""
    if len(texts) == 1:
        year_range = re.fullmatch(r"(\d{4}) *(?:[-–:]|\.\.) *(\d{4})", str(texts[0]).strip())
        if year_range:
            texts = range(int(year_range[1]), int(year_range[2]) + 1)
    if texts and len(texts) != expected_count:
        raise TerraSiftError(
            tr(
                "DATES has {count} dates; expected {expected}, one for each scene or index band.",
                count=len(texts),
                expected=expected_count,
            )
        )
    return [SceneDate.parse(text) for text in texts]


def _find_date_in_name(product: Path) -> SceneDate | None:
    return SceneDate.find_in_text(product.parent.name if product.suffix.lower() == ".xml" else product.name)
