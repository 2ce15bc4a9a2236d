"""The algorithms that measure, assess and print a class map."""

from __future__ import annotations

from dataclasses import replace

from ..base.limits import MAX_FEATURES
from ..base.parameters import (
    Boolean,
    FeatureSink,
    FileDestination,
    Integer,
    Number,
    OutputValue,
    RasterInput,
    Specification,
    Text,
    VectorInput,
)
from ..i18n import lazy_tr
from . import common

CLASS_AREAS = Specification(
    "class_areas",
    [
        common.CLASS_MAP,
        *common.ZONING,
        common.PIXEL_SIZE,
        common.CLASS_NODATA,
        common.SCHEDULER,
        common.AREAS,
        OutputValue("TOTAL_KM2", lazy_tr("Total area (km²)")),
        common.AREAS_JSON,
    ],
)

POINT_COUNT = Integer("COUNT", lazy_tr("Number of points"), default=500, minimum=1, maximum=MAX_FEATURES)
EXPECTED_ACCURACY = Number(
    "EXPECTED_ACCURACY",
    lazy_tr("Expected accuracy (%)"),
    default=80,
    minimum=50,
    maximum=99,
    advanced=True,
    added_later=True,
)
SAMPLE_POINTS = Specification(
    "sample_points",
    [
        common.CLASS_MAP,
        POINT_COUNT,
        Number(
            "PRECISION",
            lazy_tr("Or the target margin of error of the accuracy (± %)"),
            minimum=0.2,
            maximum=25,
            zero_is_unset=True,
            optional=True,
        ),
        EXPECTED_ACCURACY,
        common.SEED,
        common.CLASS_NODATA,
        common.SCHEDULER,
        FeatureSink("OUTPUT", lazy_tr("Points to label"), geometry="point", optional=False),
    ],
)

ASSESS_ACCURACY = Specification(
    "assess_accuracy",
    [
        common.CLASS_MAP,
        VectorInput("REFERENCE", lazy_tr("Reference samples"), optional=True),
        replace(common.CLASS_FIELD, layer="REFERENCE", optional=True),
        RasterInput("REFERENCE_RASTER", lazy_tr("Or a reference raster"), optional=True),
        *common.ZONING,
        Integer("UNLABELLED", lazy_tr("Value of unlabelled pixels"), optional=True, advanced=True),
        RasterInput(
            "STRATA", lazy_tr("Stratification map, if not the class map"), optional=True, advanced=True
        ),
        common.PIXEL_SIZE,
        common.CLASS_NODATA,
        common.SCHEDULER,
        FeatureSink("MATRIX", lazy_tr("Confusion matrix"), create_by_default=True),
        replace(common.AREAS, label=lazy_tr("Adjusted areas")),
        *common.REPORTS,
        common.OVERALL_ACCURACY,
        OutputValue("WEIGHTED_ACCURACY", lazy_tr("Area-weighted accuracy")),
        OutputValue("ACCURACY_CI95", lazy_tr("95 % confidence interval of the area-weighted accuracy (±)")),
        common.KAPPA,
        common.AREAS_JSON,
    ],
)

COMPARE_SEGMENTATION = Specification(
    "compare_segmentation",
    [
        common.CLASS_MAP,
        RasterInput("REFERENCE", lazy_tr("Reference map")),
        RasterInput("IMAGE", lazy_tr("Image that was segmented"), optional=True),
        Boolean(
            "MATCH", lazy_tr("Pair classes by their overlap (for clusters)"), argument="match_by_overlap"
        ),
        OutputValue("IOU", lazy_tr("Intersection over union")),
        OutputValue("F1", lazy_tr("F1 score")),
        OutputValue("PRI", lazy_tr("Probabilistic Rand index")),
        OutputValue("VOI", lazy_tr("Variation of information (bits)")),
        OutputValue("GCE", lazy_tr("Global consistency error")),
        OutputValue("BDE", lazy_tr("Boundary displacement error (pixels)")),
        OutputValue("PSNR", lazy_tr("Peak signal-to-noise ratio (dB)")),
        OutputValue("FSIM", lazy_tr("Feature similarity")),
    ],
)

PRINT_MAP = Specification(
    None,
    [
        common.CLASS_MAP,
        Text("TITLE", lazy_tr("Title"), optional=True),
        RasterInput("IMAGE", lazy_tr("Imagery"), optional=True),
        *common.ZONING,
        Boolean("KEEP_LAYOUT", lazy_tr("Keep the layout in the project")),
        common.PIXEL_SIZE,
        common.CLASS_NODATA,
        FileDestination(
            "OUTPUT", lazy_tr("Printed map"), file_filter="PDF (*.pdf);;PNG (*.png)", optional=False
        ),
        OutputValue("LAYOUT", lazy_tr("Name of the layout"), "text"),
    ],
)
