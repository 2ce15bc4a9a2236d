"""Requests to a STAC API."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ...base.errors import TerraSiftError
from ...i18n import tr

if TYPE_CHECKING:
    from pystac_client import Client
    from pystac_client.stac_api_io import StacApiIO

StacObject = dict[str, Any]  # a JSON object of a STAC response, whose schema depends on the provider

CATALOGUES = {
    "Earth Search": "https://earth-search.aws.element84.com/v1",
    "Planetary Computer": "https://planetarycomputer.microsoft.com/api/stac/v1",
}
TIMEOUT_SECONDS = 60
MAX_RETRIES, BACKOFF_SECONDS = 5, 0.5
PAGE_SIZE = 100


def resolve_catalogue_url(catalogue: str) -> str:
    """Return the URL of `catalogue`, which is either a name in CATALOGUES or an HTTP(S) URL."""
    urls_by_name = {name.replace(" ", "").lower(): url for name, url in CATALOGUES.items()}
    url = urls_by_name.get("".join(filter(str.isalpha, catalogue.lower())), catalogue.strip())
    if not url.lower().startswith(("http://", "https://")):
        raise TerraSiftError(
            tr(
                'CATALOGUE is "{catalogue}"; give the URL of a STAC API, or one of: {names}.',
                catalogue=catalogue,
                names=", ".join(CATALOGUES),
            )
        )
    return url


def search_pages(
    url: str,
    collections: Sequence[str],
    bounding_box: Sequence[float],
    period: str,
    max_cloud_percent: float | None,
) -> Iterator[list[StacObject]]:
    """Search a catalogue, and yield the matching items one page at a time.

    Parameters
    ----------
    bounding_box : (west, south, east, north)
        In degrees of longitude and latitude.
    period : str
        A STAC datetime interval, "start/end".
    max_cloud_percent : float or None
        Maximum cloud cover, from 0 to 100. It is ignored if the server lacks the query extension.
    """
    with _open_session(url) as session:
        from pystac_client import Client

        client = Client.open(url, stac_io=session, timeout=TIMEOUT_SECONDS)
        can_filter = max_cloud_percent is not None and client.conforms_to("QUERY")
        search = client.search(
            collections=list(collections),
            bbox=list(bounding_box),
            datetime=period,
            query={"eo:cloud_cover": {"lte": max_cloud_percent}} if can_filter else None,
            limit=PAGE_SIZE,
            method=_select_search_method(client),
        )
        for page in search.pages_as_dicts():
            yield page["features"]


def list_collections(url: str) -> list[str]:
    """Return the ids of a catalogue's collections, or an empty list if the request fails."""
    try:
        with _open_session(url) as session:
            base_url, separator, query = url.partition("?")
            pages = session.get_pages(f"{base_url.rstrip('/')}/collections{separator}{query}")
            return [collection["id"] for page in pages for collection in page["collections"]]
    except TerraSiftError:
        return []


def fetch_item(url: str) -> StacObject:
    """Download the STAC item at `url`."""
    with _open_session(url) as session:
        return session.read_json(url)


def _select_search_method(client: Client) -> str:
    """Prefer POST if a search link advertises it; the specification requires only GET."""
    methods = {link.extra_fields.get("method", "GET") for link in client.get_links("search")}
    return "POST" if "POST" in methods else "GET"


@contextmanager
def _open_session(url: str) -> Iterator[StacApiIO]:
    """Open a retrying HTTP session, and convert request and parsing failures to TerraSiftError."""
    from pystac import STACError, STACTypeError
    from pystac_client.errors import ClientTypeError
    from pystac_client.exceptions import APIError
    from pystac_client.stac_api_io import StacApiIO
    from pystac_client.warnings import DoesNotConformTo, PystacClientWarning
    from urllib3 import Retry

    warnings.filterwarnings("ignore", category=PystacClientWarning)
    # A search is idempotent, so POST is retried too. Retry-After is honoured.
    retry = Retry(
        MAX_RETRIES,
        connect=2,
        backoff_factor=BACKOFF_SECONDS,
        status_forcelist=(408, 429, 500, 502, 503, 504),
        allowed_methods=None,
        raise_on_status=False,
    )
    session = StacApiIO(max_retries=retry, timeout=TIMEOUT_SECONDS)
    try:
        yield session
    except APIError as error:
        status = getattr(error, "status_code", None)
        reason = " ".join([f"HTTP {status}:" if status else "", *str(error).split()]).strip()[:300]
        raise TerraSiftError(
            tr(
                "The request to the catalogue {url} failed ({reason}); check the URL and your connection, or "
                "try again later.",
                url=url.partition("?")[0],
                reason=reason,
            )
        ) from None
    except (
        ClientTypeError,
        STACError,
        STACTypeError,
        DoesNotConformTo,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ):
        raise TerraSiftError(
            tr("{url} is not a STAC API that supports search; check the URL.", url=url.partition("?")[0])
        ) from None
    finally:
        session.session.close()
