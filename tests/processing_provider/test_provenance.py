"""The `qgis_process` command that a report records."""

import re
import shlex
import subprocess
from html import unescape

from support.rasters import make_class_blobs, read_band, simulate_imagery, write_features, write_raster
from support.training import make_training_sites


def test_command_in_report_reproduces_map(process, tmp_path):
    truth, output, report = make_class_blobs((60, 60), 3), tmp_path / "map.tif", tmp_path / "report.html"
    process(
        "classifydesertification",
        INPUT=write_raster(tmp_path / "my scene.tif", simulate_imagery(truth)),
        TRAINING=write_features(
            tmp_path / "sites.geojson", make_training_sites(truth, ["=1+1", "1e3", "sand"])
        ),
        CLASS_FIELD="class",
        METHOD=3,
        BANDS=[1, 3],
        MIN_PATCH=2000,
        OUTPUT=output,
        REPORT=report,
    )
    expected = read_band(output)
    output.unlink()

    command = unescape(re.search("<pre>(.*)</pre>", report.read_text())[1])
    subprocess.run(shlex.split(command), check=True, capture_output=True)

    assert (read_band(output) == expected).all()
