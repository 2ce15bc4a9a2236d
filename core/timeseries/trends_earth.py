"""The conventions of the rasters that Trends.Earth writes, which have a band for each of its layers."""

from __future__ import annotations

import re

from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..pipeline.opening import open_class_map
from ..pipeline.rasters import RasterLike, open_raster
from ..pipeline.run import Run
from .method.sdg_rules import DEGRADED, IMPROVED, STABLE

NODATA, OUTSIDE_AREA = -32768, -32767
STATUSES = {-1: DEGRADED, 0: STABLE, 1: IMPROVED}
# Patterns of band descriptions in lower case, without spaces or punctuation.
INDICATOR_BAND = r"sdg1531indicator(?!status)"
PRODUCTIVITY_BAND = r"landproductivitydynamics"
COVER_BAND = r"landcover7class"


def open_band(raster: RasterLike, pattern: str, run: Run, *, prefers_latest: bool) -> ClassMap:
    """Open a class map that has one band, or a band whose description matches `pattern`.

    Of several matching bands, the one whose description ends with the earliest or the latest year is used.
    """
    stored = open_raster(raster, run, is_class_map=True)
    names = stored.band_names
    matches = sorted(
        (re.findall(r"(?:19|20)\d\d", name)[-1:], index)
        for index, name in enumerate(names)
        if re.match(pattern, re.sub(r"[\W_]", "", name.lower()))
    )
    band_index = matches[-1 if prefers_latest else 0][1] if matches and len(names) > 1 else None
    if band_index is not None:
        run.feedback.note(
            tr('The band "{band}" of {name} is used.', band=names[band_index], name=stored.name)
        )
    return open_class_map(raster, run, nodata=OUTSIDE_AREA, band_index=band_index)
