"""Short runs that share the scratch files of a preview session."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..pipeline.run import Run
from ..pipeline.staging import Staging


@dataclass(frozen=True)
class SessionRun(Run):
    """A run whose scratch files, such as the tiled copy of a large JPEG, last until `session_staging` closes.

    A single run for the whole session would keep the datasets of every other run open, and QGIS's GDAL block
    cache small.
    """

    session_staging: Staging = field(default_factory=Staging)

    @property
    def staging(self) -> Staging:
        return self.session_staging
