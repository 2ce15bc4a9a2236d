"""Converting the results of a STAC search to scene footprints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from urllib.parse import quote, urljoin, urlsplit

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..base.limits import check_limit
from ..executors.threads import wait_for_call
from ..i18n import tr
from ..imagery.catalogue.client import StacObject, list_collections
from ..imagery.catalogue.items import INDEX_ROLE, CatalogueItem, NotOpticalError
from ..imagery.catalogue.links import register_item_url
from ..imagery.dates import SceneDate
from .footprints import SearchArea, extract_outer_ring
from .inputs import MAX_SCENES
from .scene_collection import ITEM_FIELD, SceneFootprint
from .seasons import DateRange


def iter_items(pages: Iterator[Sequence[StacObject]], feedback: Feedback) -> Iterator[StacObject]:
    """Yield the STAC items of `pages`, until they end or a page repeats. Each request can be cancelled."""
    page_keys: set[tuple[object, ...]] = set()
    while page := wait_for_call(partial(next, pages, None), feedback):
        page_key = tuple(item.get("id") for item in page)
        if page_key in page_keys:
            return
        page_keys.add(page_key)
        feedback.set_progress(1 - 10 / (10 + len(page_keys)))  # the number of pages is unknown
        yield from page


def collect_footprints(
    items: Iterable[StacObject],
    catalogue_url: str,
    search_area: SearchArea,
    date_range: DateRange,
    max_cloud: float | None,
) -> tuple[list[SceneFootprint], dict[str, str]]:
    """Convert the items that pass the filters, which a server may apply only approximately or not at all.

    Returns
    -------
    footprints : list of SceneFootprint
        Without duplicates, sorted by date and name.
    errors : dict
        The reason why each unusable item was skipped, by its id.
    """
    footprints: dict[str, SceneFootprint] = {}
    errors: dict[str, str] = {}
    for item in items:
        try:
            properties = item["properties"]
            date = SceneDate.parse((properties.get("datetime") or properties["start_datetime"])[:10])
            is_clear = max_cloud is None or (properties.get("eo:cloud_cover") or 0) <= max_cloud
            if (
                is_clear
                and date_range.contains(date)
                and search_area.intersects_footprint(item.get("geometry"))
            ):
                footprints[item["id"]] = _build_footprint(item, _resolve_item_url(item, catalogue_url))
        except TerraSiftError as error:
            errors[str(item.get("id"))] = str(error)
        except (LookupError, TypeError, ValueError, AttributeError):
            errors[str(item.get("id"))] = tr("The STAC item is malformed.")
        check_limit(len(footprints), MAX_SCENES, tr("scenes"), tr("narrow the dates, MONTHS or MAX_CLOUD"))
    ordered = sorted(
        footprints.values(),
        key=lambda footprint: (footprint.properties["date"], footprint.properties["scene"]),
    )
    return ordered, errors


def check_collections(collections: Sequence[str], catalogue_url: str, feedback: Feedback) -> None:
    """Raise TerraSiftError if the catalogue lists its collections, and one of `collections` is not among them."""
    available = wait_for_call(partial(list_collections, catalogue_url), feedback)
    if available and (unknown := [name for name in collections if name not in available]):
        raise TerraSiftError(
            tr(
                'COLLECTION="{name}" is not in the catalogue; expected one of: {names}.',
                name=unknown[0],
                names=", ".join(available[:60]),
            )
        )


def _build_footprint(item: StacObject, item_url: str) -> SceneFootprint:
    scene = CatalogueItem.from_stac(item, item_url)
    if not {"red", "nir"} <= set(scene.bands) and INDEX_ROLE not in scene.bands:
        raise NotOpticalError(scene.name)
    register_item_url(item_url)
    properties = {
        "scene": scene.name,
        "date": scene.date,
        "year": int(scene.date[:4]),
        "month": int(scene.date[5:7]),
        "cloud": item["properties"].get("eo:cloud_cover"),
        "sensor": scene.sensor,
        "collection": item.get("collection"),
        ITEM_FIELD: scene.to_json(),
    }
    return SceneFootprint(properties, [extract_outer_ring(item)])


def _resolve_item_url(item: StacObject, catalogue_url: str) -> str:
    """Return the item's HTTP self link, or else the URL that the STAC API specification gives it."""
    base_url, separator, query = catalogue_url.partition("?")
    root = base_url.rstrip("/") + "/"
    self_link = next((link["href"] for link in item.get("links") or () if link.get("rel") == "self"), None)
    if self_link and urlsplit(urljoin(root, self_link)).scheme in ("http", "https"):
        return urljoin(root, self_link)
    collection, item_id = quote(str(item.get("collection"))), quote(str(item["id"]))
    return f"{root}collections/{collection}/items/{item_id}{separator}{query}"
