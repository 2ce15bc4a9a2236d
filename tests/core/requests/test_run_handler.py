"""A run that is driven by requests, as QGIS drives it."""

import pickle
from contextlib import closing

import pytest
from support.rasters import make_class_blobs, simulate_imagery, write_raster
from terrasift import TerraSiftError
from terrasift.core.base.feedback import SILENT
from terrasift.core.requests import messages
from terrasift.core.requests.run_handler import RunHandler


@pytest.fixture
def session():
    with closing(RunHandler(SILENT)) as handler:
        handler.send(messages.StartRun())
        yield handler


@pytest.fixture
def response(session, tmp_path):
    scene = write_raster(tmp_path / "scene.tif", simulate_imagery(make_class_blobs((40, 50), 3)))
    arguments = [
        ("imagery.raster", messages.RasterReference(str(scene))),
        ("thresholds", 1),
        ("output.path", str(tmp_path / "map.tif")),
        ("output.polygons", True),
    ]
    return session.send(messages.RunWorkflow("multi_threshold", arguments))


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_outputs_do_not_exist_before_commit(response, tmp_path):
    assert not (tmp_path / "map.tif").exists()


def test_commit_moves_the_outputs_of_core_and_of_the_caller(session, response, tmp_path):
    session.send(messages.StageOutput(tmp_path / "areas.csv")).write_text("class")
    session.send(messages.CommitRun())
    assert {"areas.csv", "map.tif"} <= set(list_names(tmp_path))


def test_close_discards_uncommitted_outputs(session, response, tmp_path):
    session.close()
    assert list_names(tmp_path) == ["scene.tif"]


def test_failed_request_discards_the_outputs(session, response, tmp_path):
    with pytest.raises(TerraSiftError, match=r"scene\.tif"):
        session.send(messages.StageOutput(tmp_path / "scene.tif"))
    assert list_names(tmp_path) == ["scene.tif"]


def test_fetch_features_returns_every_polygon_once(session, response):
    records = []
    while batch := session.send(messages.FetchFeatures("POLYGONS")):
        records += batch
    assert len(records) == response.outputs["POLYGONS"].feature_count > 0


def test_response_can_be_copied(response):
    assert pickle.loads(pickle.dumps(response)) == response
