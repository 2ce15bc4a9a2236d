"""TerraSift's version, read from the plugin's metadata."""

import re
from pathlib import Path

[VERSION] = re.findall(r"(?m)^version=(\S+)", (Path(__file__).parents[2] / "metadata.txt").read_text("utf-8"))
