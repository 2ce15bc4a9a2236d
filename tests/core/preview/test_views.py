from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import terrasift
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from support.rasters import make_class_blobs, read_band, simulate_imagery, write_raster
from terrasift.core.base.feedback import SILENT
from terrasift.core.pipeline.run import Run
from terrasift.core.preview import views
from terrasift.core.preview.land import LandFitter
from terrasift.core.raster.grid import Grid
from terrasift.core.vector.features import Features

TRUTH = make_class_blobs((560, 600), 2, sigma=20)
CORNERS = [(0, 0), (0, 600), (560, 0), (560, 600)]
GEOREFERENCING = {
    "none": {"crs": None, "transform": None},
    "rotated": {"transform": Affine(8, 6, 500_000, 6, -8, 4_800_000)},
    "control points": {
        "transform": None,
        "gcps": [
            GroundControlPoint(row, column, 500_000 - 9 * column + row, 4_800_000 + 9 * row)
            for row, column in CORNERS
        ],
    },
}
VIEW_CORNERS = [(300.5, 400.5), (700, 549.5)]  # column and row; the view extends beyond the scene


def read_grid(path):
    with rasterio.open(path) as dataset:
        return Grid.from_dataset(dataset)


def to_map_points(grid, pixels):
    return np.column_stack(grid.to_map(*np.array(pixels, float).T))


@pytest.fixture(scope="module", params=GEOREFERENCING)
def scene(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("preview") / "scene.tif"
    write_raster(path, simulate_imagery(TRUTH, noise=700), **GEOREFERENCING[request.param])
    grid, pixels = read_grid(path), np.random.default_rng(0).integers(0, 560, (60, 2))
    samples = Features(
        [
            {
                "geometry": {"type": "Point", "coordinates": point.tolist()},
                "properties": {"code": int(TRUTH[row, column])},
            }
            for (column, row), point in zip(pixels, to_map_points(grid, pixels + 0.5))
        ]
    )
    with Run(SILENT).started() as run:
        draft_fit = LandFitter(path, run).fit(samples, "code", run)
        final_fit = draft_fit.refine(run)
    return SimpleNamespace(path=path, grid=grid, samples=samples, draft_fit=draft_fit, final_fit=final_fit)


def map_pixel_view(fit, corners, directory):
    with Run(SILENT).started() as run:
        return views.map_view(fit, to_map_points(fit.scene.grid, corners), directory / "view.tif", run)


def test_view_equals_window_of_workflow_map(scene, tmp_path):
    view = map_pixel_view(scene.final_fit, VIEW_CORNERS, tmp_path)
    expected = terrasift.classify_desertification(scene.path, None, scene.samples, "code")

    assert expected.model.context
    assert not view.is_cropped
    assert (read_band(view.path) == expected.map.read()[400:550, 300:]).all()


def test_view_has_georeferencing_of_scene(scene, tmp_path):
    view = map_pixel_view(scene.final_fit, VIEW_CORNERS, tmp_path)
    expected = to_map_points(scene.grid, [(307, 409)])

    assert to_map_points(read_grid(view.path), [(7, 9)]) == pytest.approx(expected, abs=1e-3)


def test_view_outside_scene_is_none(scene, tmp_path):
    assert map_pixel_view(scene.final_fit, [(-90, 0), (-9, 9)], tmp_path) is None


def test_large_view_is_cropped(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(views, "MAX_PIXEL_COUNT", 5000)

    assert map_pixel_view(scene.draft_fit, VIEW_CORNERS, tmp_path).is_cropped
