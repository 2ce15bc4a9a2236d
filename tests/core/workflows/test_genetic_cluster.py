"""The genetic_cluster workflow."""

import pytest
from sklearn.metrics import adjusted_rand_score
from support.clustering import MIXTURE_SIZES, simulate_mixture
from support.rasters import write_raster
from terrasift.core.workflows.genetic_cluster import genetic_cluster


@pytest.mark.parametrize(("class_count", "band_count"), MIXTURE_SIZES)
def test_search_recovers_gaussian_mixture(tmp_path, class_count, band_count):
    truth, values = simulate_mixture(class_count, band_count)
    result = genetic_cluster(write_raster(tmp_path / "scene.tif", values))
    assert result.count == class_count
    assert adjusted_rand_score(truth.ravel(), result.map.read().ravel()) > 0.995
