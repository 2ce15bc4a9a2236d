import pickle

import numpy as np
import pytest
from rasterio.windows import Window
from support.oil import SILENT_RUN, compute_iou, make_ellipse_mask, simulate_sar
from support.rasters import make_box, write_raster
from terrasift.benchmarks import oil_accuracy
from terrasift.benchmarks.oil_user import SimulatedUser
from terrasift.core.oil.fitting import fit_oil
from terrasift.core.pipeline.mapping import CLASSES, predict_window
from terrasift.core.pipeline.opening import open_scene
from terrasift.core.workflows.segment_oil import segment_oil

SHAPE = 240, 300
SLICKS = make_ellipse_mask(SHAPE, 80, 120, 18, 60) | make_ellipse_mask(SHAPE, 180, 210, 25, 35)
REJECTION = [make_box(180, 165, 240, 195, oil=0)]


@pytest.fixture
def real_image(data):
    return next(image for image in oil_accuracy.load_images("picked") if image.path.stem == "NAFTA-054")


@pytest.mark.parametrize("samples", [REJECTION, None], ids=["with samples", "samples removed"])
def test_unpickled_and_refitted_predictor_matches_the_map_in_any_window(tmp_path, samples):
    path = write_raster(tmp_path / "scene.tif", simulate_sar(SLICKS))
    with SILENT_RUN.started() as run:
        unpickled = pickle.loads(pickle.dumps(fit_oil(open_scene(path, run), run=run)))
    predictor = unpickled.with_samples(REJECTION).with_samples(samples)
    window = Window(100, 60, 150, 140)
    expected = segment_oil(path, samples=samples, run=SILENT_RUN).map.read()[window.toslices()]
    assert (predict_window(predictor.scene, predictor, window)[0][CLASSES] == expected).all()


def test_with_samples_improves_iou_on_a_real_image(real_image):
    predictor, user = oil_accuracy.fit_predictor(real_image.values, None), SimulatedUser(real_image.oil)
    initial = corrected = oil_accuracy.predict_mask(predictor)
    for _ in range(5):
        user.correct_largest_error(corrected)
        corrected = oil_accuracy.predict_mask(predictor.with_samples(user.samples))
    assert compute_iou(corrected, real_image.oil) > compute_iou(initial, real_image.oil) + 0.1


def test_rejecting_a_patch_adds_no_oil_elsewhere(real_image):
    predictor, user = (
        oil_accuracy.fit_predictor(real_image.values, None),
        SimulatedUser(np.zeros_like(real_image.oil)),
    )
    initial = oil_accuracy.predict_mask(predictor)
    user.correct_largest_error(initial)
    corrected = oil_accuracy.predict_mask(predictor.with_samples(user.samples))
    assert corrected.sum() < initial.sum()
    assert (corrected & ~initial).sum() < 0.02 * initial.sum()
