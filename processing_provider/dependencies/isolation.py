"""Isolation of the GDAL and PROJ libraries in rasterio's wheel from those of QGIS."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from .directories import is_installed_in_profile


def isolate_rasterio() -> None:
    """Make a rasterio that TerraSift installed use its bundled data files instead of QGIS's."""
    if is_installed_in_profile("rasterio"):
        _use_bundled_data()


@cache
def _use_bundled_data() -> None:
    """Ignore QGIS's proj.db and GDAL plugins, which other versions of those libraries cannot load.

    rasterio reapplies PROJ_DATA in every `Env`, and QGIS needs that variable, so the setter is disabled.
    """
    import rasterio
    from rasterio import _env

    _env.set_gdal_config("GDAL_DRIVER_PATH", "disable")
    _env.set_proj_data_search_path(str(Path(rasterio.__file__).with_name("proj_data")))
    _env.set_proj_data_search_path = lambda path: None
