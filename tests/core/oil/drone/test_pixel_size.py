import numpy as np
import pytest
from support.oil import SILENT_RUN, TAR, measure_distance, render_nadir_view, write_drone_frame
from terrasift.core.pipeline.mapping import MapOutput
from terrasift.core.workflows.segment_oil import segment_oil

IMAGE = render_nadir_view([(9, 5, 3, TAR)])


@pytest.fixture(scope="module")
def nadir_result(tmp_path_factory):
    path = write_drone_frame(tmp_path_factory.mktemp("frame") / "nadir.jpg", IMAGE)
    return segment_oil(path, MapOutput(polygons=True), run=SILENT_RUN)


def test_nadir_frame_gets_its_area_from_its_tags(nadir_result):
    assert nadir_result.oil_km2 * 1e6 == pytest.approx(9 * np.pi, rel=0.1)


def test_nadir_frame_gets_patch_positions_from_its_tags(nadir_result):
    properties = next(iter(nadir_result.patches)).properties
    assert measure_distance(properties["lon"], properties["lat"], east=9, north=5) < 0.3


def test_oblique_frame_has_no_area(tmp_path):
    path = write_drone_frame(tmp_path / "oblique.jpg", IMAGE, pitch=-40)
    assert segment_oil(path, run=SILENT_RUN).oil_km2 is None
