import numpy as np
import pytest
from rasterio.windows import Window
from support.rasters import write_raster
from terrasift.core.raster import caches
from terrasift.core.raster.caches import DiskBlockCache, LruCache, MemoryBlockCache
from terrasift.core.raster.source import RUN_CACHES, RasterSource, close_pooled_datasets

VALUES = np.arange(2 * 50 * 70, dtype=np.int32).reshape(2, 50, 70)
SHAPES = (16, 16), (50, 70)
WINDOWS = [Window(3, 5, 40, 30), Window(20, 10, 50, 40), Window(16, 16, 16, 16), Window(0, 0, 70, 50)]


def read_values(window):
    return VALUES[(..., *window.toslices())]


def open_dataset(path):
    with RasterSource(str(path)).open() as dataset:
        return dataset


def test_lru_cache_evicts_least_recently_used_entry():
    evicted = []
    cache = LruCache(20, on_evict=lambda key, value: evicted.append(key))
    cache.put("a", 1, 10)
    cache.put("b", 2, 10)
    cache.get("a")
    cache.put("c", 3, 10)
    assert evicted == ["b"]
    assert {key: cache.get(key) for key in "abc"} == {"a": 1, "b": None, "c": 3}


def test_lru_cache_counts_replaced_entry_once():
    cache = LruCache(20)
    for key in "abb":
        cache.put(key, key, 10)
    assert cache.get("a") == "a"


@pytest.mark.parametrize("cache_type", [MemoryBlockCache, DiskBlockCache])
def test_block_cache_fetches_each_pixel_once(cache_type):
    cache, fetch_counts = cache_type(), np.zeros(VALUES.shape[1:], int)

    def fetch(window):
        fetch_counts[window.toslices()] += 1
        return read_values(window)

    for window in WINDOWS:
        cache.read("raster", window, SHAPES, fetch)
    cache.close()
    assert (fetch_counts == 1).all()


@pytest.mark.parametrize("cache_type", [MemoryBlockCache, DiskBlockCache])
@pytest.mark.parametrize("max_bytes", [0, 5000, 2**20])
def test_block_cache_returns_window_values_at_any_capacity(monkeypatch, cache_type, max_bytes):
    monkeypatch.setattr(caches, "MAX_MEMORY_CACHE_BYTES", max_bytes)
    monkeypatch.setattr(caches, "MAX_DISK_CACHE_BYTES", max_bytes)
    cache = cache_type()
    for window in WINDOWS:
        np.testing.assert_array_equal(cache.read("raster", window, SHAPES, read_values), read_values(window))
    cache.close()


def test_dataset_pool_reuses_open_dataset(tmp_path):
    path = write_raster(tmp_path / "a.tif", VALUES)
    with RUN_CACHES:
        assert open_dataset(path) is open_dataset(path)


def test_close_pooled_datasets_closes_only_those_below_directory(tmp_path):
    (tmp_path / "a").mkdir()
    with RUN_CACHES:
        inside = open_dataset(write_raster(tmp_path / "a" / "a.tif", VALUES))
        outside = open_dataset(write_raster(tmp_path / "a.tif", VALUES))
        close_pooled_datasets(tmp_path / "a")
        assert inside.closed
        assert not outside.closed
