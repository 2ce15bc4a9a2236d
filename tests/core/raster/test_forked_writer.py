"""Writing a raster in a child that was forked after GDAL started its thread pool."""

import os
import subprocess
import sys

import pytest
from support.rasters import read_band

SCRIPT = """
import multiprocessing, sys
import numpy as np
import terrasift

def write_map(name):
    terrasift.multi_threshold(np.random.default_rng(0).random((1100, 1100), np.float32), name)

write_map("parent.tif")
child = multiprocessing.get_context("fork").Process(target=write_map, args=("child.tif",), daemon=True)
child.start()
child.join(60)
sys.exit(child.exitcode != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
def test_forked_child_writes_same_map_as_parent(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)

    assert (read_band(tmp_path / "child.tif") == read_band(tmp_path / "parent.tif")).all()
