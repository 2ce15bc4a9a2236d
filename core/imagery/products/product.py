"""The parsed metadata of an optical product."""

from __future__ import annotations

from dataclasses import dataclass

from ..cloud_flags import FlagScheme


@dataclass(frozen=True)
class ProductBand:
    """A band file, whose reflectance is its stored value × `scale` + `offset`."""

    file: str
    scale: float
    offset: float


@dataclass(frozen=True)
class OpticalProduct:
    """The files and radiometry of a Landsat or Sentinel-2 product.

    Attributes
    ----------
    date : str
        Acquisition date, as YYYY-MM-DD.
    level : str
        SURFACE or TOP_OF_ATMOSPHERE.
    bands : list of ProductBand
        Blue, green, red, NIR, SWIR1 and SWIR2.
    flags_file : str or None
        The file of cloud flags, which `flag_scheme` decodes.
    """

    sensor: str
    date: str
    level: str
    bands: list[ProductBand]
    flags_file: str | None
    flag_scheme: FlagScheme
