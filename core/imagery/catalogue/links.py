"""URLs of catalogue assets, which may need a signature that expires."""

from __future__ import annotations

import re
import threading
import time
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from ...base.errors import TerraSiftError
from ...base.packages import require_packages
from ...i18n import tr
from .client import StacObject, fetch_item

AZURE_BLOB_HOST_SUFFIX = ".blob.core.windows.net"
_REGIONS_BY_OWNER = {"deafrica": "af-south-1"}  # for items that name no region, by the prefix of the bucket
MIN_REFRESH_INTERVAL_SECONDS = 2  # avoids fetching an item again for each of its assets

_refreshed_assets: dict[str, tuple[float, dict[str, StacObject]]] = {}  # fetch time and assets, by item URL
_refresh_lock = threading.Lock()
_full_item_urls: dict[str, str] = {}  # URLs that contain credentials, by their public URL


@dataclass(frozen=True)
class AssetLink:
    """A `RasterSource.resolve_url` callback for the asset `key` of the item at `item_url`.

    Calling it returns a readable URL. With `has_failed`, the signature is renewed first.
    """

    href: str
    key: str
    item_url: str

    def __call__(self, has_failed: bool) -> str:
        url = self.href
        if urlsplit(url).query:  # signed by the catalogue, which issues a new signature with each response
            asset = self._get_refreshed_assets(has_failed).get(self.key)
            url = (asset and resolve_asset_url(asset, self.item_url)) or url
        needs_token = urlsplit(url).netloc.endswith(AZURE_BLOB_HOST_SUFFIX) and not urlsplit(url).query
        return _sign_url(url, has_failed) if needs_token else url

    def _get_refreshed_assets(self, has_failed: bool) -> dict[str, StacObject]:
        """Return the item's most recently fetched assets, fetching them again after a failed read."""
        with _refresh_lock:
            fetch_time, assets = _refreshed_assets.get(self.item_url, (None, {}))
            is_stale = fetch_time is None or time.monotonic() - fetch_time > MIN_REFRESH_INTERVAL_SECONDS
            if has_failed and is_stale:
                item = fetch_item(self.item_url)
                assets = {key: _extract_locations(asset) for key, asset in item["assets"].items()}
                _refreshed_assets[self.item_url] = time.monotonic(), assets
            return assets


def resolve_asset_url(asset: StacObject, item_url: str, properties: StacObject | None = None) -> str | None:
    """Return an asset's HTTP(S) URL, or None if it has none. A catalogue must not refer to local files.

    The item's `properties` can name the region of an S3 bucket.
    """
    for location in (asset, *asset.get("alternate", {}).values()):
        url = urljoin(item_url, location.get("href", ""))
        if location.get("href") and url.lower().startswith(("http://", "https://")):
            return url
    s3_match = re.fullmatch(r"s3://([\w.-]+)/(.+)", asset.get("href", ""))
    if not s3_match:
        return None
    bucket, key = s3_match.groups()
    region = _get_storage_field(asset, properties or {}, "region") or _REGIONS_BY_OWNER.get(
        bucket.split("-")[0]
    )
    # The global endpoint rejects the buckets of regions that opened after March 2019.
    host = f"s3.{region}.amazonaws.com" if re.fullmatch(r"[a-z-]+-\d", str(region)) else "s3.amazonaws.com"
    return f"https://{bucket}.{host}/{key}"


def is_requester_pays(asset: StacObject, properties: StacObject) -> bool:
    """Return whether an asset is in an S3 bucket that charges its reader. `properties` are its item's."""
    is_s3 = re.match(r"s3:|https://[^/]*\.amazonaws\.com/[^?]*$", asset.get("href", ""))
    return bool(is_s3 and _get_storage_field(asset, properties, "requester_pays"))


def list_authentication_schemes(asset: StacObject, url: str) -> list[str]:
    """Return the names of the logins that the asset's `url` requires; none if the catalogue has signed it."""
    alternates = (location for location in asset.get("alternate", {}).values() if location.get("href") == url)
    return [] if urlsplit(url).query else list(map(str, next(alternates, asset).get("auth:refs") or ()))


def _get_storage_field(asset: StacObject, properties: StacObject, name: str) -> object:
    """Look up a field of the storage extension, in version 1 or 2."""
    schemes = properties.get("storage:schemes") or {}
    values = [schemes.get(key, {}).get(name) for key in asset.get("storage:refs") or schemes]
    return next(
        filter(None, [asset.get(f"storage:{name}"), *values, properties.get(f"storage:{name}")]), None
    )


def strip_credentials(url: str) -> str:
    """Return `url` without its user, password, query and fragment, any of which can be a secret."""
    components = urlsplit(url)
    return components._replace(netloc=components.netloc.rpartition("@")[2], query="", fragment="").geturl()


def register_item_url(url: str) -> None:
    """Store an item's URL with its credentials in memory, so that this process can fetch the item again."""
    if url != strip_credentials(url):
        _full_item_urls[strip_credentials(url)] = url


def get_full_item_url(public_url: str) -> str:
    """Return the registered URL with credentials, or `public_url` if there is none."""
    return _full_item_urls.get(public_url, public_url)


def _extract_locations(asset: StacObject) -> StacObject:
    return {key: asset[key] for key in ("href", "alternate") if key in asset}


def _sign_url(url: str, has_failed: bool) -> str:
    """Add a Planetary Computer token, which its library caches per container until a minute before expiry."""
    require_packages("planetary_computer")
    import requests
    from planetary_computer import sas

    try:
        with _refresh_lock:
            if has_failed:
                sas.TOKEN_CACHE.clear()
            return sas.sign_url(url)
    except requests.RequestException as error:
        if (
            error.response is not None and error.response.status_code == 404
        ):  # another owner's storage account
            return url
        raise TerraSiftError(
            tr(
                "The Planetary Computer did not issue an access token for {url} ({reason}); try again later.",
                url=url,
                reason=type(error).__name__,
            )
        ) from None
