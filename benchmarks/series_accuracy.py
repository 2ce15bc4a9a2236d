"""Measure the trend's error rates on simulated years, and cloud detection on a real scene without its QA band.

scripts/run python -m terrasift.benchmarks.series_accuracy
"""

from __future__ import annotations

import numpy as np
import rasterio
from scipy.signal import lfilter

from ..core.base.feedback import SILENT
from ..core.numerics.cloud_detection import detect_clouds
from ..core.numerics.spectral_indices import ROLES
from ..core.pipeline.run import Run
from ..core.timeseries.inputs import Series
from ..core.workflows.vegetation_trend import vegetation_trend
from .labelled_scenes import CHIAPAS
from .markdown import print_header, print_row

GRID_SIZE, NOISE, DECLINE = (
    200,
    0.02,
    0.12,
)  # NOISE and DECLINE are in NDVI; DECLINE is the total over the series


def evaluate_trend(year_count: int, correlation: float, declining_fraction: float) -> tuple[float, float]:
    """Simulate AR(1) noise with a decline in `declining_fraction` of the rows, and detect the decline.

    Return the percentage of trendless pixels that are mapped as declining, and the ratio of the mapped to the
    simulated declining area.
    """
    shocks = np.random.default_rng(year_count).standard_normal((year_count + 9, GRID_SIZE, GRID_SIZE))
    values, declining_row_count = (
        0.4 + NOISE * lfilter([1], [1, -correlation], shocks, axis=0)[9:],
        int(declining_fraction * GRID_SIZE),
    )
    values[:, :declining_row_count] -= np.linspace(0, DECLINE, year_count)[:, None, None]
    series = Series([values.astype(np.float32)], dates=range(1981, 1981 + year_count))
    detected = vegetation_trend(series, run=Run(SILENT)).map.read() == 1
    return 100 * detected[declining_row_count:].mean(), detected.sum() / max(
        declining_row_count * GRID_SIZE, 1
    )


def main() -> None:
    """Print the tables for the trend and for cloud detection."""
    print_header(
        "Trend",
        "years",
        "correlation",
        "no trend: % declining",
        "a fifth declines: area found",
        "% of the rest",
    )
    for year_count in (16, 24, 40):
        for correlation in (0.0, 0.3):
            false_positive_percent, area_ratio = evaluate_trend(year_count, correlation, 0.2)
            print_row(
                year_count,
                correlation,
                evaluate_trend(year_count, correlation, 0)[0],
                area_ratio,
                false_positive_percent,
            )
    print_header("Chiapas, 2002: % masked", "Fmask's cloud", "its shadow", "its clear ground")
    with rasterio.open(CHIAPAS / "LE70220492002106EDC00_stack.tif") as dataset:
        *bands, _, flags = dataset.read().astype(np.float32)
    masked = detect_clouds(dict(zip(ROLES, np.array(bands) / 10_000)), flags < 255, False)
    print_row(*(100 * masked[np.isin(flags, codes)].mean() for codes in (4, 2, (0, 1))), digits=1)


if __name__ == "__main__":
    main()
