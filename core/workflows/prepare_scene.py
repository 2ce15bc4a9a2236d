"""Converting a Landsat, Sentinel-2 or Sentinel-1 product to an analysis-ready GeoTIFF."""

from __future__ import annotations

from dataclasses import dataclass

from ..i18n import tr
from ..imagery.scene import Scene
from ..pipeline.opening import open_pixel_areas
from ..pipeline.products import open_product
from ..pipeline.results import RasterResult
from ..pipeline.run import LOCAL, Run, workflow
from ..pipeline.steps import Step
from ..pipeline.writing import write_scene
from ..raster.source import PathLike
from ..raster.styles import BACKSCATTER_RAMP, TRUE_COLOUR_STYLE
from ..raster.writer import OutputLayer
from ..specifications.desertification import PREPARE_SCENE


@dataclass(frozen=True, repr=False)
class PreparedScene(RasterResult):
    """A prepared raster, with its acquisition `date` (YYYY-MM-DD) and the name of its `sensor`."""

    summary_fields = ("path", "sensor", "date")

    date: str
    sensor: str


@workflow(PREPARE_SCENE)
def prepare_scene(product: PathLike, output: PathLike | None = None, *, run: Run = LOCAL) -> PreparedScene:
    """Write a product as six named, dated reflectance bands on one grid, with cloud, shadow and snow masked.

    A Sentinel-1 GRD product yields one band of sigma nought per polarisation, as linear power.

    Parameters
    ----------
    product : path
        The product's directory, its zip or tar archive, or the metadata file in its directory.
    output : path, optional
        The GeoTIFF to write; by default, a temporary file.
    run : Run, optional
        Threads, a cluster, and callbacks for messages, progress and cancelling.

    Returns
    -------
    PreparedScene
        `path`, `date` and `sensor`, with `read()` and `plot()`.

    Examples
    --------
    >>> terrasift.prepare_scene("LC09_L2SP_112081_20220209_20220209_02_T1.tar", "2022.tif")
    """
    path = run.stage_raster(output)
    open_step, write_step = run.steps(Step.OPEN, Step.MAP)
    reader, metadata = open_product(product, open_step)
    scene = Scene(reader, open_pixel_areas(reader.grid, None, run), metadata)
    style = TRUE_COLOUR_STYLE if metadata.roles else BACKSCATTER_RAMP
    write_scene(scene, OutputLayer(path, scene.band_names, style=style, tags=metadata.to_tags()), write_step)
    date, sensor = metadata.dates[0].label, str(metadata.sensor)
    run.feedback.info(tr("{sensor}, {date}.", sensor=sensor, date=date))
    return PreparedScene(run.staging.get_destination(path), path, date, sensor)
