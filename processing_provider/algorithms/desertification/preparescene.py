"""The algorithm terrasift:preparescene."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.desertification import PREPARE_SCENE
from ...algorithm import Algorithm


class PrepareSceneAlgorithm(Algorithm):
    """The toolbox entry "Prepare scene"."""

    specification = PREPARE_SCENE
    keywords = ("Landsat", "Sentinel-1", "Sentinel-2", "cloud mask")

    def displayName(self) -> str:
        return tr("Prepare scene")

    def shortHelpString(self) -> str:
        return tr(
            "Use this first on a Landsat Collection 2 or Sentinel-2 product. It gives six named reflectance "
            "bands on one grid, dated, with cloud, shadow and snow masked.\n"
            "Choose the zip or tar archive, or the MTL.txt or MTD_MSIL2A.xml in the extracted directory.\n"
            "A Sentinel-1 GRD, zipped or by its manifest.safe, gives calibrated backscatter with the "
            "thermal noise removed."
        )
