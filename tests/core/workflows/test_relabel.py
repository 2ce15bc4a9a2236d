import json

import numpy as np
import pytest
import rasterio
import terrasift
from hypothesis import given
from hypothesis import strategies as st
from support.rasters import PIXEL_KM2, make_box, write_raster
from support.scenes import make_logged_run
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.legend import Legend
from terrasift.core.pipeline.run import Run

CODES = np.tile(np.repeat(np.array([1, 2, 3, 4, 255], np.uint8), [10, 20, 30, 30, 10]), (40, 1))
LEGEND = Legend.numbered(["lake", "dune", "flat", "oasis, wet"]).with_desert(["flat", "dune"])
EQUIVALENT_CLASS_LISTS = [
    "1=water; 2,3=sand",
    " 1 = water ;\n3, 2 = sand;",
    "1=water, 2,3=sand",
    "1＝water；2，3＝sand",
    "LAKE=water; 2-3=sand",
    '1="water"\r\ndune=sand\r\nflat=Sand',
    {1: "water", (2, 3): "sand"},
]


@pytest.fixture(scope="module")
def class_map(tmp_path_factory):
    return write_raster(
        tmp_path_factory.mktemp("map") / "classes.tif", CODES, tags=LEGEND.to_tags(), nodata=255
    )


@pytest.fixture(scope="module", params=EQUIVALENT_CLASS_LISTS)
def merged(class_map, request):
    return terrasift.relabel(class_map, classes=request.param)


@pytest.fixture(scope="module")
def majority_vote(class_map):
    """The result of relabelling by samples, and its log."""
    samples = [
        make_box(0, 0, 16, 5, cover="water"),
        make_box(16, 0, 40, 5, cover="sand"),
        make_box(40, 0, 41, 1, cover="road"),
    ]
    run, log = make_logged_run()
    return terrasift.relabel(class_map, samples=samples, class_field="cover", run=run), "\n".join(log)


@pytest.fixture(scope="module")
def corrected(class_map):
    """The result of corrections that use an old name, a new class and a code. The last two overlap."""
    corrections = [
        make_box(5, 0, 15, 10, to="lake"),
        make_box(80, 0, 100, 10, to="Road"),
        make_box(80, 0, 85, 10, to=3),
    ]
    return terrasift.relabel(
        class_map, classes="1=water", corrections=corrections, correction_field="to", run=Run(tile_size=16)
    )


@pytest.fixture
def worldcover_map(tmp_path):
    return write_raster(tmp_path / "cover.tif", np.array([[0, 10, 60, 95]] * 3, np.uint8))


def test_class_list_merges_codes(merged):
    assert (merged.map.read() == np.where(CODES == 3, 2, CODES)).all()


def test_class_list_renames_classes_and_retains_colour_of_largest(merged):
    legend = terrasift.class_areas(merged).whole.legend
    assert legend.codes == [1, 2, 4]
    assert legend.names == ["water", "sand", "oasis, wet"]
    assert legend.colours == [LEGEND.colours[index] for index in (0, 2, 3)]


def test_merged_desert_classes_remain_desert(merged):
    assert terrasift.class_areas(merged).whole.legend.desert == (2,)
    assert merged.map.areas.desert_km2 == pytest.approx(2000 * PIXEL_KM2)


@pytest.mark.parametrize(
    ("class_list", "message"),
    [
        ("water", "cannot be parsed"),
        ("1=", "cannot be parsed"),
        ("1=a=b", "cannot be parsed"),
        ("9=x", '"9"'),
        ("1=a; 1=b", "both"),
        ("1-4=nodata", "keep at least one"),
        (None, "nothing to change"),
    ],
)
def test_invalid_class_list_is_rejected(class_map, class_list, message):
    with pytest.raises(TerraSiftError, match=message):
        terrasift.relabel(class_map, classes=class_list)


def test_new_name_can_be_nodata_code_or_existing_class(class_map):
    result = terrasift.relabel(class_map, classes="oasis, wet=nodata; 1=300 #0000FF; 2=flat")
    assert result.map.read()[0, [0, 10, 30, 60, 90]].tolist() == [300, 2, 2, 65535, 65535]


def test_colour_suffix_sets_class_colour(class_map):
    assert terrasift.relabel(class_map, classes="1=300 #0000FF").map.areas.legend.colours[-1] == "#0000ff"


@given(
    st.dictionaries(
        st.sampled_from([-7, 0, 3, 70_000]), st.sampled_from(["a", "b", "0", "3", "9"]), min_size=1
    )
)
def test_every_pixel_gets_requested_name(names):
    values = np.array([[-7, 0, 3, 70_000]] * 2, np.int32)
    result = terrasift.relabel(values, classes=names, pixel_size=1).map
    legend = dict(zip(result.areas.legend.codes, result.areas.legend.names))
    assert [legend[code] for code in result.read()[0]] == [names.get(code, str(code)) for code in values[0]]


def test_samples_name_classes_by_majority(majority_vote):
    result, _ = majority_vote
    assert result.map.areas.legend.names == ["sand", "water", "oasis, wet"]


def test_samples_assign_same_codes_as_classifier(majority_vote):
    result, _ = majority_vote
    assert result.map.areas.legend.codes == [2, 3, 4]  # a classifier numbers road, sand and water from 1


def test_votes_record_majority_percentage(majority_vote):
    result, _ = majority_vote
    assert result.votes.column("percent") == pytest.approx([100, 70, 5000 / 51])


@pytest.mark.parametrize("warning", ["dune is mixed: 70 %", "keep their names: oasis, wet", "new map: road"])
def test_inconclusive_votes_cause_warnings(majority_vote, warning):
    _, log = majority_vote
    assert warning in log


def test_nearly_pure_class_is_not_reported_as_mixed(majority_vote):
    _, log = majority_vote
    assert "flat is mixed" not in log


def test_corrections_overwrite_classes(corrected):
    expected = CODES.copy()
    expected[:10, 10:15], expected[:10, 80:85], expected[:10, 85:90] = 1, 3, 5
    assert (corrected.map.read() == expected).all()


def test_changes_list_renamed_and_corrected_pixels(corrected):
    assert [(row["from_name"], row["to_name"], row["pixels"]) for row in corrected.changes] == [
        ("lake", "water", 400),
        ("dune", "water", 50),
        ("oasis, wet", "flat", 50),
        ("oasis, wet", "Road", 50),
    ]


def test_changes_are_stored_in_raster_tag(corrected):
    with rasterio.open(corrected) as dataset:
        assert json.loads(dataset.tags()["TERRASIFT_RELABEL"]) == list(corrected.changes)


def test_changes_record_which_step_named_each_class(class_map):
    samples = [make_box(0, 0, 10, 5, cover="water"), make_box(10, 0, 30, 5, cover="sand")]
    result = terrasift.relabel(class_map, samples=samples, class_field="cover", classes={3: "pH=8; salty"})
    causes = {row["to_name"]: row["by"] for row in result.changes}
    assert causes == {"water": "samples", "sand": "samples", "pH=8; salty": "list"}


def test_standard_legend_supplies_names_colours_and_nodata(worldcover_map):
    result = terrasift.relabel(
        worldcover_map, legend="WorldCover", classes="10,20,95=Forest", desert_classes=[60]
    )
    areas = result.map.areas
    assert areas.legend.names == ["Forest", "Bare or sparse vegetation"]
    assert areas.legend.colours == ["#006400", "#b4b4b4"]
    assert areas.table.column("pixels") == [6, 3]


def test_standard_legend_without_map_codes_is_rejected(worldcover_map):
    with pytest.raises(TerraSiftError, match=r"ESA CCI does not use \(95\)"):
        terrasift.relabel(worldcover_map, legend="ESA CCI")


def test_listed_class_that_map_lacks_is_skipped_with_warning(class_map):
    run, log = make_logged_run()
    result = terrasift.relabel(class_map, classes="1=field; 9,glacier=ice", run=run)
    assert "field" in result.map.areas.legend.names
    assert "ice" not in result.map.areas.legend.names
    assert "The map has no pixel of the listed values 9, glacier." in log


def test_desert_class_that_map_lacks_has_zero_area(class_map):
    result = terrasift.relabel(class_map, classes="1=field; 9=erg", desert_classes=["erg"])
    assert result.map.areas.desert_km2 == 0


def test_mistyped_old_name_is_rejected(class_map):
    with pytest.raises(TerraSiftError, match='mistyped "dune"'):
        terrasift.relabel(class_map, classes="1=field; dume=sand")
