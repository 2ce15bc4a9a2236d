"""Parsing STAC items, whose conventions differ between providers."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from ...base.errors import TerraSiftError
from ...i18n import tr
from ...numerics.spectral_indices import ROLES
from ..cloud_flags import FMASK, HLS_FMASK, find_scheme_by_name
from ..products.descriptions import (
    FIRST_OFFSET_BASELINE,
    FIRST_OFFSET_DATE,
    QUANTITY_PATTERNS,
    SENTINEL_2_OFFSET,
    SENTINEL_2_PRODUCT,
    ProductDescription,
    find_baseline_offset,
    find_product,
    find_quantity,
)
from ..scene import SURFACE, TOP_OF_ATMOSPHERE
from .client import StacObject, fetch_item
from .links import (
    get_full_item_url,
    is_requester_pays,
    list_authentication_schemes,
    resolve_asset_url,
    strip_credentials,
)

INDEX_ROLE = "ndvi"  # the role of any vegetation index; a layer of scenes stores it
VARIABLE_TAG = "VARIABLE"  # in the metadata of a scene, the key of the asset with that role
JSON_PREFIX = "v1:"  # the format version; it also prevents GeoJSON drivers from storing the text as an object
# In order of preference. Sentinel-2's B08 has a finer resolution than its nir08.
_BAND_NAMES_BY_ROLE = {
    "blue": ("blue",),
    "green": ("green",),
    "red": ("red",),
    "nir": ("nir", "nir1", "nir08"),
    "swir1": ("swir16", "swir1", "swir2"),
    "swir2": ("swir22", "swir3", "swir2"),
}


class NotOpticalError(TerraSiftError):
    """The item or collection `name` lacks red and near-infrared bands."""

    def __init__(self, name: str) -> None:
        super().__init__(
            tr(
                "{name} has no red and near-infrared bands; choose a COLLECTION of optical imagery.",
                name=name,
            )
        )
        self.name = name

    def __reduce__(self) -> tuple[type[NotOpticalError], tuple[str]]:
        return type(self), (self.name,)


@dataclass(frozen=True)
class CatalogueAsset:
    """One band of an item's file. The field names are keys of the JSON that a layer of scenes stores.

    Attributes
    ----------
    key : str
        The asset's key in the item.
    band : int
        One-based band number in the file.
    scale : float or None
        None uses the scale that the file declares.
    is_signed : bool
        Whether `href` is readable only with a token that the catalogue adds.
    """

    key: str
    href: str
    band: int = 1
    scale: float | None = None
    offset: float = 0.0
    nodata: float | None = None
    is_signed: bool = False


@dataclass(frozen=True)
class CatalogueItem:
    """The data needed to read a scene, without credentials.

    The field names are keys of the JSON that a layer of scenes stores.

    Attributes
    ----------
    bands : mapping of str to CatalogueAsset
        Assets by band role, or only INDEX_ROLE for a vegetation index product.
    flag_kind : str or None
        Name of the scheme that decodes `flags`.
    offset_in_doubt : bool
        Marks Earth Search items whose offset may have been removed although they declare otherwise.
    """

    name: str
    url: str
    date: str
    sensor: str
    level: str | None
    bands: Mapping[str, CatalogueAsset]
    flags: CatalogueAsset | None = None
    flag_kind: str | None = None
    offset_in_doubt: bool = False

    @classmethod
    def from_stac(cls, item: StacObject, url: str) -> CatalogueItem:
        """Parse a STAC item that can be fetched again from `url`."""
        properties, name = item["properties"], str(item["id"])
        date = (properties.get("datetime") or properties["start_datetime"])[:10]
        platform = properties.get("platform") or properties.get("constellation") or item.get("collection")
        sensor = re.sub(r"(?i)landsat[-_ ]?", "Landsat ", str(platform or "")).title()
        level = _infer_level(item)
        assets = {key: asset for key, asset in item["assets"].items() if _is_data_raster(asset)}
        product = find_product(" ".join(map(str, [name, item.get("collection"), sensor, level, *assets])))
        if product is SENTINEL_2_PRODUCT:
            product = replace(product, offset=_get_sentinel_2_offset(item, date))
        bands = {
            role: _parse_asset(item, url, key, band_number=number, product=product)
            for role, (key, number) in _select_bands(assets, product).items()
        }
        flag_key, flag_kind = _select_flags(assets, product)
        return cls(
            name=name,
            url=strip_credentials(url),
            date=date,
            sensor=sensor,
            level=level,
            bands=bands,
            flags=_parse_asset(item, url, flag_key) if flag_key else None,
            flag_kind=flag_kind,
            offset_in_doubt=_is_offset_removed(properties) is False,
        )

    @classmethod
    def from_json(cls, text: object) -> CatalogueItem:
        """Parse the result of `to_json`, or raise TerraSiftError."""
        try:
            fields = json.loads(str(text).removeprefix(JSON_PREFIX))
            bands = {role: CatalogueAsset(**asset) for role, asset in fields["bands"].items()}
            flags = fields["flags"] and CatalogueAsset(**fields["flags"])
            return cls(**{**fields, "bands": bands, "flags": flags})
        except (ValueError, TypeError, LookupError, AttributeError):
            raise TerraSiftError(
                tr(
                    "SCENES is not a layer from Find scenes (terrasift:findscenes), or its field 'item' was "
                    "truncated; search again, and save the layer as a GeoPackage."
                )
            ) from None

    def to_json(self) -> str:
        """Serialise the item as compact JSON with a version prefix."""
        return JSON_PREFIX + json.dumps(asdict(self), separators=(",", ":"))

    def with_readable_urls(self) -> CatalogueItem:
        """Return the item with readable URLs, fetching it again if the catalogue signs its assets."""
        assets = [*self.bands.values(), *filter(None, [self.flags])]
        for url in (self.url, *(asset.href for asset in assets)):
            if not url.lower().startswith(("http://", "https://")):
                raise TerraSiftError(tr("{name} is missing or cannot be opened; check its path.", name=url))
        item_url = get_full_item_url(self.url)
        if not any(asset.is_signed for asset in assets):
            return replace(self, url=item_url)
        try:
            signed_assets = fetch_item(item_url).get("assets", {})
        except TerraSiftError as error:
            raise TerraSiftError(
                tr(
                    "The catalogue returned no new links for the scene {name}. SCENES does not store API keys or "
                    "passwords; if the catalogue requires one, run Find scenes again in this session. {reason}",
                    name=self.name,
                    reason=error,
                )
            ) from None

        def sign_asset(asset: CatalogueAsset) -> CatalogueAsset:
            signed_url = resolve_asset_url(signed_assets.get(asset.key, {}), item_url)
            return replace(asset, href=signed_url or asset.href)

        bands = {role: sign_asset(asset) for role, asset in self.bands.items()}
        return replace(self, url=item_url, bands=bands, flags=self.flags and sign_asset(self.flags))


class _BandCandidate(NamedTuple):
    """A band that can fill a role. The minimum is preferred: the finest, and GeoTIFF before JPEG 2000."""

    pixel_size: float
    is_jpeg_2000: bool
    band_count: int
    asset_key: str
    band_number: int


def _normalise_name(name: object) -> str:
    return re.sub(r"^nbart|^sur_refl|^nadir_reflectance|(?<=b)and|(?<=b)0|[^a-z\d]", "", str(name).lower())


def _is_data_raster(asset: StacObject) -> bool:
    is_preview = {"visual", "thumbnail", "overview"}.intersection(asset.get("roles") or ())
    return not is_preview and bool(re.search(r"tiff|jp2|^$", asset.get("type") or ""))


def _infer_level(item: StacObject) -> str | None:
    properties = item["properties"]
    text = f"{item['id']} {item.get('collection')} {properties.get('s2:product_type', '')}".lower()
    if re.search(r"l2a|l2s[pr]|c2-?l2", text) or "odc:product" in properties:
        return SURFACE
    return TOP_OF_ATMOSPHERE if re.search(r"l1c|l1tp|l1gt", text) else None


def _merge_band_metadata(asset: StacObject) -> list[StacObject]:
    """Return one dictionary per band, with the extension prefixes removed from its keys.

    STAC 1.0 has one band list per extension. STAC 1.1 has a single list, and common fields on the asset.
    """
    band_lists = [asset.get(key) or [] for key in ("eo:bands", "raster:bands", "bands")]
    merged = []
    for index in range(max(1, *map(len, band_lists))):
        entries = [
            bands[index] for bands in band_lists if index < len(bands) and isinstance(bands[index], dict)
        ]
        merged.append(
            {key.rpartition(":")[2]: value for entry in (asset, *entries) for key, value in entry.items()}
        )
    return merged


def _collect_band_candidates(assets: Mapping[str, StacObject]) -> dict[str, list[_BandCandidate]]:
    """Group all bands by their normalised common name and, for single-band assets, by their asset key."""
    candidates: dict[str, list[_BandCandidate]] = {}
    for key, asset in assets.items():
        bands = _merge_band_metadata(asset)
        if (len(bands) == 3 and key in ("visual", "overview", "preview")) or key.startswith("visual"):
            continue
        transform = asset.get("proj:transform") or [asset.get("gsd") or 0]
        for number, band in enumerate(bands, 1):
            names = {
                _normalise_name(band.get("common_name")),
                find_quantity(str(band.get("common_name"))) or "",
            }
            if len(bands) == 1:
                names |= {_normalise_name(key), find_quantity(key) or ""}
            candidate = _BandCandidate(
                pixel_size=abs(transform[0]),
                is_jpeg_2000="jp2" in (asset.get("type") or ""),
                band_count=len(bands),
                asset_key=key,
                band_number=number,
            )
            for name in names:
                candidates.setdefault(name, []).append(candidate)
    return candidates


def _select_bands(
    assets: Mapping[str, StacObject], product: ProductDescription | None
) -> dict[str, tuple[str, int]]:
    """Return the asset key and band number of each role, or of a vegetation index if red or NIR is missing."""
    candidates = _collect_band_candidates(assets)
    # Geoscience Australia numbers Sentinel-2's SWIR bands from 2, and Landsat's from 1.
    role_of_swir2 = "swir1" if "swir3" in candidates else "swir2"
    selected, band_numbers = {}, dict(zip(ROLES, product.role_bands.split() if product else ()))
    for role, common_names in _BAND_NAMES_BY_ROLE.items():
        names = [name for name in common_names if name != "swir2" or role == role_of_swir2]
        if role in band_numbers:
            names.insert(0, f"b{band_numbers[role]}")
        if name := next((name for name in names if name in candidates), None):
            selected[role] = min(candidates[name])
    quantity = next((name for name in QUANTITY_PATTERNS if name in candidates), None)
    if quantity and (not {"red", "nir"} <= set(selected) or (product and not product.is_reflectance)):
        selected = {INDEX_ROLE: min(candidates[quantity])}
    return {role: (band.asset_key, band.band_number) for role, band in selected.items()}


def _is_offset_removed(properties: StacObject) -> bool | None:
    return properties.get("earthsearch:boa_offset_applied", properties.get("sentinel:boa_offset_applied"))


def _select_flags(
    assets: Mapping[str, StacObject], product: ProductDescription | None
) -> tuple[str | None, str | None]:
    """Return the key of the asset with cloud flags, and the name of its scheme."""
    # GeoTIFF is preferred to JPEG 2000, and MODIS's summary to its bit field.
    for key in sorted(
        assets, key=lambda key: ("jp2" in (assets[key].get("type") or ""), "quality" in key.lower(), key)
    ):
        scheme = find_scheme_by_name(key)
        if scheme and scheme.masks_clouds:
            is_hls = scheme is FMASK and product and str(product.sensor).startswith("HLS")
            return key, (HLS_FMASK if is_hls else scheme).name
    return None, None


def _get_sentinel_2_offset(item: StacObject, date: str) -> float:
    """Return the offset of the item's processing baseline, or else of its date."""
    properties = item["properties"]
    for key in ("s2:processing_baseline", "sentinel:processing_baseline"):
        if properties.get(key):
            return SENTINEL_2_OFFSET if float(properties[key]) >= FIRST_OFFSET_BASELINE else 0.0
    offset = find_baseline_offset(f"{item['id']} {properties.get('sentinel:product_id')}")
    return SENTINEL_2_OFFSET if offset is None and date >= FIRST_OFFSET_DATE else offset or 0.0


def _parse_asset(
    item: StacObject, item_url: str, key: str, band_number: int = 1, product: ProductDescription | None = None
) -> CatalogueAsset:
    """Describe one band. The encoding of `product` applies if the item declares none."""
    properties, asset = item["properties"], item["assets"][key]
    url = resolve_asset_url(asset, item_url, properties)
    if url is None or is_requester_pays(asset, properties):
        raise TerraSiftError(
            tr(
                "The files of {name} are not free to read over HTTP; choose another COLLECTION, or the same one "
                "in the Planetary Computer.",
                name=item["id"],
            )
        )
    if schemes := list_authentication_schemes(asset, url):
        raise TerraSiftError(
            tr(
                "The files of {name} require a login ({schemes}); download the products and give them as PRODUCTS, "
                "or choose another CATALOGUE.",
                name=item["id"],
                schemes=", ".join(schemes),
            )
        )
    band = _merge_band_metadata(asset)[band_number - 1]
    scale, offset = (product.scale, product.offset) if product else (None, 0.0)
    if "scale" in band:
        scale, offset = band["scale"], band.get("offset", 0.0)
    nodata, public_url = band.get("nodata"), strip_credentials(url)
    return CatalogueAsset(
        key=key,
        href=public_url,
        band=band_number,
        scale=scale,
        # Earth Search also lists an offset for files from which it has already been removed.
        offset=0.0 if _is_offset_removed(properties) else offset,
        nodata=nodata if isinstance(nodata, (int, float)) else None,
        is_signed=public_url != url,
    )
