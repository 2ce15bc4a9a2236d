"""The result of a catalogue search, as a layer of scene footprints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..base.summary import SummaryMixin
from ..base.table import Table
from .footprints import WGS84

ITEM_FIELD = "item"


@dataclass(frozen=True)
class SceneFootprint:
    """One scene's attributes, and its polygon as (vertex_count, 2) rings of longitude and latitude."""

    properties: Mapping[str, str | int | float | None]
    rings: Sequence[np.ndarray]


@dataclass(frozen=True, repr=False)
class SceneCollection(SummaryMixin):
    """Scene footprints in chronological order. The field `item` contains what is needed to read a scene."""

    summary_fields = ("table",)
    crs: ClassVar[str] = WGS84
    columns: ClassVar[Mapping[str, type]] = {
        "scene": str,
        "date": str,
        "year": int,
        "month": int,
        "cloud": float,
        "sensor": str,
        "collection": str,
        ITEM_FIELD: str,
    }

    footprints: Sequence[SceneFootprint]

    def __iter__(self) -> Iterator[SceneFootprint]:
        return iter(self.footprints)

    def __len__(self) -> int:
        return len(self.footprints)

    @property
    def table(self) -> Table:
        """The attributes of the scenes, without the field `item`."""
        columns = {name: value_type for name, value_type in self.columns.items() if name != ITEM_FIELD}
        return Table(columns, [[footprint.properties[name] for name in columns] for footprint in self])

    @property
    def __geo_interface__(self) -> dict[str, object]:
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring.tolist() for ring in footprint.rings]},
                "properties": dict(footprint.properties),
            }
            for footprint in self
        ]
        return {"type": "FeatureCollection", "features": features}
