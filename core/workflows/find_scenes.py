"""Searching a STAC catalogue for the scenes of a region."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.catalogue.client import resolve_catalogue_url, search_pages
from ..pipeline.run import LOCAL, Run, workflow
from ..specifications.timeseries import CATALOGUE, COLLECTION, FIND_SCENES
from ..timeseries.footprints import SearchArea
from ..timeseries.scene_collection import SceneCollection
from ..timeseries.scene_search import check_collections, collect_footprints, iter_items
from ..timeseries.seasons import DateLike, DateRange
from ..vector.features import Features, VectorLike


@workflow(FIND_SCENES)
def find_scenes(
    area: VectorLike,
    start: DateLike,
    end: DateLike,
    *,
    catalogue: str = CATALOGUE.default,
    collection: str = COLLECTION.default,
    months: Sequence[int | str] = (),
    max_cloud: float | None = None,
    run: Run = LOCAL,
) -> SceneCollection:
    """Find the scenes of a region in a STAC catalogue. No imagery is fetched.

    Parameters
    ----------
    area : vectors
        The area of interest: a path, a GeoDataFrame or GeoJSON.
    start, end : year or ISO date
        The date range. Both ends are included.
    catalogue : str
        "Earth Search", "Planetary Computer", or the URL of any STAC API.
    collection : str
        A collection id such as "sentinel-2-l2a" or "landsat-c2-l2", or several, comma-separated.
    months : sequence
        The months to use, as in "6-9" or [11, 12, 1]. By default, all.
    max_cloud : float, optional
        The maximum cloud cover of an entire scene, in percent.
    run : Run, optional
        Callbacks for messages, progress and cancellation.

    Returns
    -------
    SceneCollection
        The footprints, with a `table` and a `__geo_interface__`. They are the `scenes` of a `Series`.

    Examples
    --------
    >>> scenes = terrasift.find_scenes("province.gpkg", 2024, 2024, months="6-9", max_cloud=40)
    """
    url, date_range = resolve_catalogue_url(catalogue), DateRange.parse(start, end, months)
    collections = re.findall(r"[^\s,;，]+", collection)
    if not (collections and date_range.start and date_range.end):
        raise TerraSiftError(tr("Give COLLECTION, START and END."))
    search_area = SearchArea.from_features(Features.from_input(area))

    pages = search_pages(
        url,
        collections=collections,
        bounding_box=search_area.bbox,
        period=f"{date_range.start}T00:00:00Z/{date_range.end}T23:59:59Z",
        max_cloud_percent=max_cloud,
    )
    footprints, errors = collect_footprints(
        iter_items(pages, run.feedback),
        catalogue_url=url,
        search_area=search_area,
        date_range=date_range,
        max_cloud=max_cloud,
    )

    if errors and not footprints:
        raise TerraSiftError(next(iter(errors.values())))
    for item_id, reason in errors.items():
        run.feedback.warn(tr("{name} is left out. {reason}", name=item_id, reason=reason))
    if footprints:
        run.feedback.info(tr("{count:,} scenes were found.", count=len(footprints)))
    else:
        check_collections(collections, url, run.feedback)
        run.feedback.warn(tr("No scene was found; widen the dates or MONTHS, or raise MAX_CLOUD."))
    return SceneCollection(footprints)
