"""Parsing of STAC items. No URL is opened."""

import pytest
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.imagery.catalogue.items import CatalogueItem


def parse_item(asset, **properties):
    item = {
        "id": "scene",
        "properties": {"datetime": "2020-07-01T00:00:00Z", **properties},
        "assets": {"red": asset, "nir": asset},
    }
    return CatalogueItem.from_stac(item, "http://127.0.0.1/items/scene")


@pytest.mark.parametrize(
    ("bucket", "properties", "expected_host"),
    [
        ("deafrica-sentinel-2", {}, "s3.af-south-1.amazonaws.com"),
        ("scenes", {"storage:region": "me-south-1"}, "s3.me-south-1.amazonaws.com"),
        ("scenes", {"storage:schemes": {"aws": {"region": "af-south-1"}}}, "s3.af-south-1.amazonaws.com"),
        ("scenes", {}, "s3.amazonaws.com"),
    ],
)
def test_s3_asset_has_regional_endpoint(bucket, properties, expected_host):
    item = parse_item({"href": f"s3://{bucket}/a.tif"}, **properties)
    assert item.bands["red"].href == f"https://{bucket}.{expected_host}/a.tif"


def test_requester_pays_scheme_rejects_only_assets_that_refer_to_it():
    schemes = {"storage:schemes": {"paid": {"requester_pays": True}, "free": {"requester_pays": False}}}
    assert parse_item({"href": "s3://scenes/a.tif", "storage:refs": ["free"]}, **schemes).bands
    with pytest.raises(TerraSiftError, match="not free to read"):
        parse_item({"href": "s3://scenes/a.tif", "storage:refs": ["paid"]}, **schemes)


def test_asset_that_requires_login_is_rejected():
    alternate = {"https": {"href": "http://127.0.0.1/a.tif", "auth:refs": ["oidc"]}}
    with pytest.raises(TerraSiftError, match=r"require a login \(oidc\)"):
        parse_item({"href": "s3://scenes/a.tif", "auth:refs": ["s3"], "alternate": alternate})
