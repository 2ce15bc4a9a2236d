import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support.oil import make_uniform_noise
from support.pcnn import fire_reference_pcnn
from terrasift.core.oil.method.pcnn import PCNN, STEP_COUNT


@given(st.integers(0, 1000), st.sampled_from([1, 3]), st.floats(0.55, 0.8), st.floats(0, 8))
def test_fire_matches_reference_implementation(seed, plane_count, threshold, linking):
    stimulus = ndimage.gaussian_filter(make_uniform_noise(seed, plane_count, 40, 70), (0, 0.7, 0.7))
    assert (
        PCNN(threshold, linking).fire(stimulus) == fire_reference_pcnn(stimulus, threshold, linking)
    ).all()


def test_segment_is_empty_without_a_seed():
    assert not PCNN(0.8, 8).segment(np.full((1, 5, 60), 0.7, np.float32)).any()


def test_pulse_travels_one_cell_per_step():
    stimulus = np.full((1, 5, 60), 0.7, np.float32)
    stimulus[..., 0] = 0.9
    assert PCNN(0.8, 8).segment(stimulus)[2].sum() == STEP_COUNT
