import json

import numpy as np
import pytest
from scipy import ndimage
from support.oil import make_uniform_noise
from terrasift.core.numerics.onnx_session import create_onnx_session
from terrasift.core.oil.method import networks

WEIGHT_PATHS = sorted(networks.WEIGHTS_DIRECTORY.glob("*.onnx"))


@pytest.mark.parametrize("orientation", range(8))
def test_invert_dihedral_transform_restores_the_array(orientation):
    planes = make_uniform_noise(0, 2, 3, 5)
    transformed = networks.apply_dihedral_transform(planes, orientation)
    assert (networks.invert_dihedral_transform(transformed, orientation) == planes).all()


def test_predict_log_odds_has_no_seams_between_blocks(monkeypatch):
    monkeypatch.setattr(networks, "_MAX_PIXELS_FOR_ALL_ORIENTATIONS", 0)
    deviations = ndimage.gaussian_filter(make_uniform_noise(0, 2, 128, 512) - 0.5, (0, 2, 2)) * 9
    inputs = np.concatenate([deviations, np.ones((1, 128, 512))])

    def predict_mask(block_size):
        monkeypatch.setattr(networks, "_BLOCK_SIZE", block_size)
        log_odds = networks.StimulusNetworks().predict_log_odds(
            "radar_outline", lambda slices: inputs[(..., *slices)], (128, 512)
        )
        return log_odds > 0

    assert (predict_mask(512) != predict_mask(128)).mean() < 0.005


def test_five_weight_files_total_under_10_mb():
    assert len(WEIGHT_PATHS) == 5
    assert sum(path.stat().st_size for path in WEIGHT_PATHS) < 10e6


@pytest.mark.parametrize("path", WEIGHT_PATHS, ids=lambda path: path.stem)
def test_weight_file_lists_its_training_data_and_licences(path):
    metadata = create_onnx_session(path.read_bytes(), 1).get_modelmeta().custom_metadata_map
    sources = json.loads(metadata["fitted_to"])
    assert len(sources) > 1
    assert all(source["data"] and source["licence"] for source in sources)
