"""The algorithms that install packages and create data to start from."""

from __future__ import annotations

from ..base.parameters import (
    Boolean,
    Choice,
    CrsInput,
    DirectoryDestination,
    FileInput,
    ItemList,
    MultipleChoice,
    OutputValue,
    Specification,
    VectorDestination,
)
from ..i18n import lazy_tr

CHECK_SETUP = Specification(
    None,
    [
        Boolean("INSTALL", lazy_tr("Download and install missing packages")),
        MultipleChoice(
            "OPTIONAL",
            lazy_tr("Optional packages for"),
            options={
                "unet": lazy_tr("Applying a U-Net"),
                "train": lazy_tr("Training a U-Net"),
                "dask": lazy_tr("Dask clusters"),
                "spark": lazy_tr("Spark clusters"),
                "pretrained": lazy_tr("A pretrained encoder, for oil or the U-Net"),
                "catalogues": lazy_tr("Searching catalogues"),
                "clouds": lazy_tr("Cloud detection without a quality band"),
                "forest": lazy_tr("The random forest in Compare classifiers"),
            },
            optional=True,
        ),
        FileInput(
            "PYTHON",
            lazy_tr("Python interpreter for the subprocess mode"),
            optional=True,
            advanced=True,
        ),
        OutputValue("READY", lazy_tr("All required packages are usable"), "boolean"),
        OutputValue("MISSING", lazy_tr("Packages that are missing or unusable"), "text"),
        OutputValue("FOUND", lazy_tr("Versions found, as JSON"), "text"),
        OutputValue("FOLDER", lazy_tr("TerraSift's package directory"), "text"),
    ],
)

SAMPLE_DATA = Specification(
    "sample_data",
    [
        DirectoryDestination("OUTPUT_FOLDER", lazy_tr("Output directory"), optional=False),
        OutputValue("BEFORE", lazy_tr("Simulated dryland, 2015"), "raster"),
        OutputValue("AFTER", lazy_tr("Simulated dryland, 2025"), "raster"),
        OutputValue("NDVI", lazy_tr("Simulated NDVI, 2006 to 2025"), "raster"),
        OutputValue("RAINFALL", lazy_tr("Simulated rainfall, 2006 to 2025"), "raster"),
        OutputValue("COVER_BEFORE", lazy_tr("Simulated land cover, 2006"), "raster"),
        OutputValue("COVER_AFTER", lazy_tr("Simulated land cover, 2025"), "raster"),
        OutputValue("SAR", lazy_tr("Simulated oil in radar"), "raster"),
        OutputValue("WATER", lazy_tr("Simulated oil on water"), "raster"),
        OutputValue("GROUND", lazy_tr("Simulated oil on the ground"), "raster"),
        OutputValue("TRAINING", lazy_tr("Training samples"), "vector"),
        OutputValue("ZONES", lazy_tr("Zones"), "vector"),
    ],
)

TRAINING_LAYER = Specification(
    None,
    [
        ItemList("CLASSES", lazy_tr("Comma-separated classes (default: oil and not oil)")),
        Choice(
            "GEOMETRY",
            lazy_tr("Geometry type"),
            options={
                "Polygon": lazy_tr("Polygons"),
                "Point": lazy_tr("Points"),
                "LineString": lazy_tr("Lines"),
            },
        ),
        CrsInput("CRS", lazy_tr("CRS"), default="EPSG:4326", optional=True, advanced=True),
        VectorDestination("OUTPUT", lazy_tr("Training samples"), optional=False),
    ],
)
