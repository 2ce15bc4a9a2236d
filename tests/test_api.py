"""The public Python API: input types, chaining, representations and argument checks."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import terrasift
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window
from support.rasters import (
    PIXEL_KM2,
    UTM,
    make_box,
    make_class_blobs,
    simulate_imagery,
    write_features,
    write_raster,
)
from support.scenes import read_full_scene
from support.training import make_training_sites
from terrasift import Feedback, Imagery, MapOutput, Run, TerraSiftError

TRUTH = make_class_blobs((70, 90), 3)
VALUES = simulate_imagery(TRUTH)
BAND_NAMES = ("blue", "green", "red", "nir")
WORKFLOW_NAMES = [name for name in terrasift.__all__ if name.islower()]


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", VALUES, names=BAND_NAMES)


def test_import_does_not_load_numpy():
    script = "import sys, terrasift; print(terrasift.__version__, 'numpy' in sys.modules)"
    completed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    version, has_numpy = completed.stdout.split()
    assert version.count(".") == 2
    assert has_numpy == "False"


@pytest.mark.parametrize("name", [*WORKFLOW_NAMES, "Imagery", "MapOutput"])
def test_every_parameter_is_documented(name):
    member = getattr(terrasift, name)
    documented = {
        parameter
        for line in inspect.getdoc(member).splitlines()
        if " : " in line
        for parameter in line.split(" : ")[0].split(", ")
    }
    assert set(inspect.signature(member).parameters) <= documented


@pytest.mark.parametrize("input_type", ["dataset", "warped", "gdal", "bands first", "bands last", "masked"])
def test_every_imagery_type_gives_same_map(scene, input_type):
    from osgeo import gdal

    with rasterio.open(scene) as dataset:
        raster = {
            "dataset": lambda: dataset,
            "warped": lambda: WarpedVRT(dataset),
            "gdal": lambda: gdal.OpenEx(str(scene)),
            "bands first": lambda: VALUES,
            "bands last": lambda: np.moveaxis(VALUES, 0, -1),
            "masked": lambda: np.ma.masked_array(VALUES),
        }[input_type]()
        result = terrasift.fuzzy_cluster(Imagery(raster, pixel_size=10), clusters=3)
    assert (result.map.read() == TRUTH + 1).all()
    assert result.map.areas.total_km2 == pytest.approx(0.63, rel=1e-3)


def test_masked_array_mask_becomes_nodata():
    values = np.ma.masked_array(np.float32(VALUES), np.broadcast_to(TRUTH == 0, VALUES.shape))
    assert ((terrasift.fuzzy_cluster(values, clusters=2).map.read() == 255) == (TRUTH == 0)).all()


def test_input_array_is_not_modified():
    values = np.ma.masked_array(np.float32(VALUES), np.broadcast_to(TRUTH == 0, VALUES.shape))
    terrasift.fuzzy_cluster(values, clusters=2)
    assert (values.data == VALUES).all()


@pytest.fixture
def scene_with_nodata(tmp_path):
    return write_raster(tmp_path / "scene.tif", VALUES * (TRUTH > 0), names=BAND_NAMES, nodata=0)


@pytest.mark.optional
def test_xarray_has_grid_band_names_and_nodata_of_its_file(scene_with_nodata):
    import rioxarray

    cube = rioxarray.open_rasterio(scene_with_nodata)
    cubes = (
        cube,
        cube.transpose("y", "x", "band"),
        rioxarray.open_rasterio(scene_with_nodata, masked=True, chunks=32),
        cube.assign_coords(band=list(BAND_NAMES)).to_dataset("band"),
    )
    expected, expected_pixels = read_full_scene(scene_with_nodata)
    for raster in cubes:
        actual, actual_pixels = read_full_scene(raster)
        assert (actual.band_names, actual.grid.transform) == (BAND_NAMES, expected.grid.transform)
        assert (actual_pixels.values == expected_pixels.values).all()
        assert (actual_pixels.valid == expected_pixels.valid).all()


@pytest.mark.optional
def test_xarray_subset_has_correct_area_and_band_names(scene_with_nodata):
    import rioxarray

    cube = rioxarray.open_rasterio(scene_with_nodata)
    result = terrasift.fuzzy_cluster(cube.sel(band=[4, 3]).isel(x=slice(10, 50)), clusters=2)
    assert result.map.areas.total_km2 == pytest.approx((TRUTH[:, 10:50] > 0).sum() * PIXEL_KM2, rel=1e-5)
    assert list(result.centres.columns)[2:] == ["nir", "red"]


@pytest.mark.parametrize("backend", ["geojson", "ogr", pytest.param("pyogrio", marks=pytest.mark.optional)])
def test_vector_path_is_read_by_each_backend(scene, tmp_path, monkeypatch, backend):
    from terrasift.core.base import gdal_bindings

    path = write_features(tmp_path / "area.geojson", [make_box(10, 5, 30, 45, name="a")], UTM)
    if backend != "geojson":
        subprocess.run(["ogr2ogr", "-t_srs", "EPSG:4326", tmp_path / "area.gpkg", path], check=True)
        path = tmp_path / "area.gpkg"
    if backend == "pyogrio":
        monkeypatch.setattr(gdal_bindings, "find_spec", lambda name: None)
    assert read_full_scene(Imagery(scene, area=path))[1].valid.sum() == 800
    assert terrasift.Features.from_input(str(path)).get_values("name") == ["a"]


def test_workflows_chain_within_one_run_before_outputs_are_committed(scene, tmp_path):
    with Run().started() as run:
        first = terrasift.classify_desertification(
            scene, tmp_path / "a.tif", make_training_sites(TRUTH), "class", method="BP", run=run
        )
        second = terrasift.apply_classifier(scene, model=first.model, run=run)
        assert terrasift.detect_change(first.map, second, run=run).changed_km2 == 0
        assert not (tmp_path / "a.tif").exists()
    assert (first.map.read() == TRUTH).all()


def test_predict_window_matches_full_map(scene):
    from terrasift.core.clustering.centres import ClusterSample
    from terrasift.core.clustering.fuzzy import FuzzyPredictor, fit_fuzzy_clusters
    from terrasift.core.pipeline.mapping import CLASSES, predict_window

    unpickled_scene = pickle.loads(pickle.dumps(read_full_scene(scene)[0]))
    with Run().started() as run:
        predictor = fit_fuzzy_clusters(
            ClusterSample.from_scene(unpickled_scene, 0, run), 3, 1.5, False, 0, run
        ).predictor
    arrays, _ = predict_window(
        unpickled_scene, FuzzyPredictor(predictor, 1.5, None, 2, False, False), Window(20, 10, 30, 25)
    )
    expected = terrasift.fuzzy_cluster(scene, clusters=3, smoothing=2).map.read()[10:35, 20:50]
    assert (arrays[CLASSES] == expected).all()


@pytest.fixture
def classification(scene):
    training = make_training_sites(TRUTH, ["<b>", "grass", "sand"])
    return terrasift.classify_desertification(scene, training=training, class_field="class", method="BP")


def test_results_have_short_repr_and_escaped_html_table(scene, classification):
    for result in (
        terrasift.fuzzy_cluster(scene, clusters=3),
        classification,
        terrasift.detect_change(classification.map, classification.map),
        terrasift.class_areas(classification.map),
        terrasift.sample_points(classification.map),
    ):
        assert len(repr(result)) < 800
        assert repr(result).count("\n") < 10
        assert "<table>" in result._repr_html_()
        assert "<b>" not in result._repr_html_()


def test_plot_legend_lists_class_names(classification):
    assert [text.get_text() for text in classification.map.plot().get_legend().get_texts()] == [
        "<b>",
        "grass",
        "sand",
    ]


def test_progress_reports_named_steps_and_reaches_one(scene):
    fractions, steps = [], []
    terrasift.fuzzy_cluster(
        scene, MapOutput(min_patch=900), run=Run(Feedback(on_progress=fractions.append, on_step=steps.append))
    )
    assert list(dict.fromkeys(steps)) == ["Sampling pixels", "Fitting", "Mapping", "Merging small patches"]
    assert fractions[0] < 0.2
    assert max(fractions) == pytest.approx(1)


def test_bands_accepts_single_name(scene):
    assert read_full_scene(Imagery(scene, bands="red"))[0].band_names == ("red",)


def test_bands_accepts_numpy_array(scene):
    assert read_full_scene(Imagery(scene, bands=np.array([4, 3])))[0].band_names == ("nir", "red")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda scene: terrasift.fuzzy_cluster(scene, clusters="four"),
            "clusters='four' has type str; expected int",
        ),
        (lambda scene: terrasift.fuzzy_cluster(scene, 4), "path=4 has type int; expected path"),
        (lambda scene: terrasift.fuzzy_cluster([scene]), "not list"),
        (lambda scene: terrasift.fuzzy_cluster(None), "not NoneType"),
        (lambda scene: terrasift.fuzzy_cluster(np.zeros(9)), "not an image"),
        (
            lambda scene: terrasift.fuzzy_cluster(scene, run="tcp://head:8786"),
            "run=.* has type str; expected Run",
        ),
        (
            lambda scene: terrasift.fuzzy_cluster(Imagery(scene, bands=[1.5])),
            r"bands=1.5 has type float; expected int \| str",
        ),
        (lambda scene: terrasift.fuzzy_cluster(Imagery(scene, area=(0, 0, 9, 9))), "Vectors must be"),
        (lambda scene: terrasift.fuzzy_cluster(Imagery(scene, area="absent.gpkg")), "absent.gpkg is missing"),
        (
            lambda scene: terrasift.desert_indices(scene, bands=["red", "nir"]),
            "bands=.* has type list; expected dict",
        ),
        (lambda scene: terrasift.classify_desertification(scene, class_field="class"), "training is missing"),
        (lambda scene: terrasift.class_areas(terrasift.fuzzy_cluster(scene)), "not ClusterResult"),
    ],
)
def test_invalid_argument_error_names_type(scene, call, message):
    with pytest.raises(TerraSiftError, match=message):
        call(scene)
