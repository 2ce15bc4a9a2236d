import numpy as np
from support.oil import make_uniform_noise
from terrasift.core.oil.method.sample_correction import LabelledNodes, NodeGrid
from terrasift.core.oil.method.stimulus import Stimulus


def test_from_cells_subsamples_thousands_of_points_and_keeps_the_rare_class():
    nodes = NodeGrid.from_stimulus(Stimulus(make_uniform_noise(0, 3, 100, 100), np.zeros((100, 100))))
    site_ids = np.arange(5000)
    labels = LabelledNodes.from_cells(
        nodes, rows=site_ids // 100, columns=site_ids % 100, is_oil=site_ids < 3, site_ids=site_ids
    ).labels
    assert len(labels) < 250
    assert (labels > 0).sum() == 3
