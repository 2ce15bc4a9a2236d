"""Conversion of a request's values to a workflow's arguments."""

from terrasift import Imagery, MapOutput
from terrasift.core.requests.arguments import build_arguments
from terrasift.core.requests.messages import RasterReference


def test_dotted_names_become_one_object():
    arguments = build_arguments([("output.path", "map.tif"), ("seed", 3), ("output.min_patch", 50.0)])
    assert arguments == {"output": MapOutput("map.tif", min_patch=50), "seed": 3}


def test_band_roles_are_merged():
    arguments = build_arguments([("bands", {"red": 3}), ("bands", {}), ("bands", {"nir": "B8"})])
    assert arguments == {"bands": {"red": 3, "nir": "B8"}}


def test_fields_of_inputs_apply_to_each_raster():
    rasters = [RasterReference("a.tif"), RasterReference("b.tif")]
    series = build_arguments([("series.inputs", rasters), ("series.inputs.nodata", 0.0)])["series"]
    actual = [(type(imagery), imagery.raster.path, imagery.nodata) for imagery in series.inputs]
    assert actual == [(Imagery, "a.tif", 0), (Imagery, "b.tif", 0)]
