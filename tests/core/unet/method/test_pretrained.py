import pytest
from support.unet import PRETRAINED, build_network, make_resnet_weights

pytestmark = pytest.mark.optional


@pytest.fixture(scope="module")
def network():
    return build_network(PRETRAINED)


def test_stem_responds_to_equal_bands_as_to_grey_rgb_image(network):
    stem = network.encoder[1][0].weight.detach().numpy()
    assert stem[:, :2].sum(axis=1) == pytest.approx(
        make_resnet_weights()["conv1.weight"].sum(axis=1), abs=1e-6
    )


def test_stem_initially_ignores_nodata_channel(network):
    assert not network.encoder[1][0].weight[:, 2].any()


def test_residual_blocks_have_pretrained_weights(network):
    actual = network.bottleneck[0][1].conv2.weight.detach().numpy()
    assert (actual == make_resnet_weights()["layer2.1.conv2.weight"]).all()
