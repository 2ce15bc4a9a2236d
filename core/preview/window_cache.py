"""A reader that caches the most recently read windows."""

from __future__ import annotations

from dataclasses import dataclass, field

from rasterio.windows import Window

from ..imagery.reader import Reader
from ..raster.alignment import MaskedValues
from ..raster.caches import LruCache

MAX_CACHE_BYTES = 400_000_000


@dataclass(frozen=True, eq=False, repr=False)
class WindowCacheReader(Reader):
    """A least-recently-used cache of the windows of `source`. It cannot be pickled, so it is for threads only."""

    source: Reader
    _cache: LruCache[MaskedValues] = field(default_factory=lambda: LruCache(MAX_CACHE_BYTES))

    def read(self, window: Window) -> MaskedValues:
        """Return copies of the values and the validity mask of a window."""
        key = window.flatten()
        values, valid = self._cache.get(key) or self.source.read(window)
        self._cache.put(key, (values, valid), values.nbytes)
        return values.copy(), valid.copy()
