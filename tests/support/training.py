"""Training sites for tests."""

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from .rasters import make_box


def make_training_sites(truth, names=None, sites_per_class=4, site_size=5):
    """Create non-adjacent square features, each entirely within one class of the map `truth`.

    The field `class` has the class's entry in `names`, or its code if `names` is None.
    """
    is_pure = minimum_filter(truth, site_size) == maximum_filter(truth, site_size)
    lattice = slice(site_size, -site_size, site_size + 4)
    is_lattice_point = np.zeros_like(is_pure)
    is_lattice_point[lattice, lattice] = True
    rng, radius = np.random.default_rng(0), site_size // 2
    sites = []
    for code in np.unique(truth).tolist():
        centres = rng.permutation(np.argwhere(is_pure & is_lattice_point & (truth == code)))
        for row, column in centres[:sites_per_class].tolist():
            bounds = column - radius, row - radius, column + radius + 1, row + radius + 1
            sites.append(make_box(*bounds, **{"class": names[code] if names else code}))
    return sites


def read_ogr_features(path):
    """Read a vector file with OGR, independently of TerraSift's readers."""
    from osgeo import ogr
    from terrasift.core.vector.features import Features

    ogr.DontUseExceptions()
    source = ogr.Open(str(path))
    layer = source.GetLayer()
    return Features(
        [feature.ExportToJson(as_object=True) for feature in layer], layer.GetSpatialRef().ExportToWkt()
    )
