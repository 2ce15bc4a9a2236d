import numpy as np
import pytest
from support.unet import PRETRAINED, build_network
from terrasift.core.unet.method.scaling import BandScaling, append_nodata_channel
from terrasift.core.unet.method.settings import DILATED, DILATIONS

pytestmark = pytest.mark.optional


@pytest.mark.parametrize("architecture", [*DILATIONS, PRETRAINED])
def test_exported_graph_matches_pytorch(architecture):
    import onnx
    import torch
    from terrasift.core.unet.method.export import to_onnx
    from terrasift.core.unet.method.inference import UnetSession

    bands = np.random.default_rng(1).gamma(1, 300, (2, 64, 72)).astype(np.float32)
    scaling = BandScaling.fit(bands.reshape(2, -1))
    bands[0, 5:9], bands[1, 30, 30] = np.nan, 1e20
    inputs = torch.from_numpy(append_nodata_channel(scaling.apply(bands))[None])
    network = build_network(architecture)
    with torch.no_grad():
        for _ in range(30):  # accumulates the statistics of batch normalisation
            network(inputs)
        expected = network.eval()(inputs).softmax(dim=1)[0].numpy()
    model = to_onnx(network, scaling)
    onnx.checker.check_model(model, full_check=True)
    assert expected.std() > 0.02
    assert UnetSession(model.SerializeToString()).predict_probabilities(bands) == pytest.approx(
        expected, abs=1e-4
    )


def test_exported_graph_is_independent_of_thread_count():
    from terrasift.core.unet.method.export import to_onnx
    from terrasift.core.unet.method.inference import UnetSession

    bands = np.random.default_rng(1).gamma(1, 300, (2, 328, 344)).astype(np.float32)
    model = to_onnx(build_network(DILATED).eval(), BandScaling.fit(bands.reshape(2, -1))).SerializeToString()
    serial, parallel = (UnetSession(model, threads).predict_probabilities(bands) for threads in (1, 7))
    assert (serial.argmax(axis=0) == parallel.argmax(axis=0)).all()
    # Only the last operator may round differently, at the boundaries between the threads' ranges.
    assert (serial != parallel).mean() < 1e-3
