import numpy as np
from terrasift.core.base.feedback import SILENT
from terrasift.core.oil.constants import ENCODER_MODEL_ID
from terrasift.core.oil.method.dinov2 import Dinov2
from terrasift.core.pipeline.encoder_weights import read_encoder_weights


def test_extract_features_matches_reference_implementation():
    """The expected values are from Dinov2Model in Hugging Face's transformers 5.27."""
    rows, columns = np.indices((56, 84))
    rgb_image = np.array(
        [0.5 + 0.4 * np.sin(rows / 5 + band) * np.cos(columns / (3 + band)) for band in range(3)], np.float32
    )
    features = Dinov2(read_encoder_weights(ENCODER_MODEL_ID, SILENT)).extract_features(
        rgb_image, lambda: None
    )
    np.testing.assert_allclose(
        features[::200, 1, 2], [-0.384, -1.066, -0.513, 1.752, -0.052, 0.425], atol=0.02
    )
    np.testing.assert_allclose(
        features[::200, 3, 5], [0.123, -0.201, -0.808, 0.395, -0.029, 0.015], atol=0.02
    )
