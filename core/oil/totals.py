"""The totals of a list of patches, by verdict and by novelty, and the sentences that state them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..base.number_format import format_area, format_number
from ..i18n import tr
from ..pipeline.patches.polygons import Patch
from .verdicts import ACCEPTED, POSSIBLE, PROBABLE, get_status, is_counted

NEW = "new"


@dataclass(frozen=True)
class OilTotals:
    """The areas in km² of the patches of oil, keyed by status and by `NEW`. An unknown area is None."""

    areas: dict[str, list[float | None]] = field(default_factory=dict)

    @classmethod
    def from_patches(cls, patches: Iterable[Patch], has_previous: bool) -> OilTotals:
        """Group the measured patches that count as oil. `has_previous` is whether "is_new" is meaningful."""
        areas: dict[str, list[float | None]] = {NEW: []} if has_previous else {}
        for properties in (patch.properties for patch in patches if is_counted(patch.properties)):
            for key in (get_status(properties), *([NEW] if properties.get("is_new") else [])):
                areas.setdefault(key, []).append(properties["area_km2"])
        return cls(areas)

    def sum_km2(self, *keys: str) -> float:
        """Sum the known areas of these statuses."""
        return sum((area or 0.0 for key in keys for area in self.areas.get(key, ())), 0.0)

    def describe(self) -> str:
        """Return one sentence for each status that occurs, and one for the new patches."""
        labels = {
            ACCEPTED: tr("Accepted on review"),
            PROBABLE: tr("Probable oil"),
            POSSIBLE: tr("Possible oil"),
            NEW: tr("New since the previous run"),
        }
        sentences = []
        for key in filter(self.areas.__contains__, labels):
            values = {"label": labels[key], "count": format_number(len(self.areas[key]), 0)}
            sentences.append(
                tr("{label}: {area} (patches: {count}).", area=format_area(self.sum_km2(key)), **values)
                if self.sum_km2(key)
                else tr("{label} (patches: {count}).", **values)
            )
        return " ".join(sentences)
