"""The algorithms that map oil with the PCNN-HSOA."""

from __future__ import annotations

from dataclasses import replace

from ..base.parameters import (
    PATH_TYPES,
    Choice,
    DirectoryInput,
    FeatureSink,
    FieldName,
    Integer,
    Number,
    NumberOrRaster,
    OutputValue,
    Specification,
    Text,
    VectorInput,
)
from ..i18n import LazyText, lazy_tr
from . import common

_AUTOMATIC = lazy_tr("Detect automatically")
_OPTICAL_SCENES: dict[str | None, LazyText] = {
    "on ground": lazy_tr("On ground"),
    "on water": lazy_tr("On water"),
}
_OIL_KM2 = OutputValue("OIL_KM2", lazy_tr("Oil (km²)"))
_PROBABLE_KM2 = OutputValue("PROBABLE_KM2", lazy_tr("Probable oil (km²)"))
_ATTRIBUTION = (
    VectorInput(
        "SOURCES",
        lazy_tr("Candidate sources"),
        lazy_tr(
            "Platforms, wells, pipelines or vessel positions. Each patch gets the nearest, and its distance."
        ),
        optional=True,
    ),
    VectorInput(
        "PREVIOUS",
        lazy_tr("Patches of an earlier run"),
        lazy_tr("A patch that is near none of their oil is marked as new."),
        optional=True,
    ),
)
_PATCH_COUNT = OutputValue("PATCHES", lazy_tr("Number of oil patches"))

SCENE = Choice(
    "SCENE", lazy_tr("Scene type"), options={None: _AUTOMATIC, **_OPTICAL_SCENES, "SAR": lazy_tr("SAR")}
)
SENSITIVITY = Number(
    "SENSITIVITY",
    lazy_tr("Sensitivity (0 to 1)"),
    lazy_tr("Raise it to find fainter oil; lower it for fewer false alarms."),
    default=0.5,
    minimum=0,
    maximum=1,
)
OPTIMISER = Choice(
    "OPTIMISER",
    lazy_tr("Optimiser"),
    options={name: name for name in ("HSOA", "SOA", "TEO", "WOA", "FPA", "PSO", "BA")},
    advanced=True,
)
_DETECTION = (
    VectorInput("SAMPLES", lazy_tr("Samples of oil and not oil"), optional=True),
    FieldName(
        "OIL_FIELD", lazy_tr("Oil field (1 oil, 0 not; none: all are oil)"), layer="SAMPLES", optional=True
    ),
    SENSITIVITY,
    Text(
        "ENCODER",
        lazy_tr("Encoder for optical images"),
        lazy_tr(
            'By default facebook/dinov2-small (88 MB, downloaded once). Give a directory that contains it, or "none". '
            "Without it, oil on the ground needs samples."
        ),
        optional=True,
        extra_types=PATH_TYPES,
    ),
    OPTIMISER,
)
LAND = Choice(
    "LAND",
    lazy_tr("Land in SAR"),
    options={True: lazy_tr("Mask by the coastline"), False: lazy_tr("Do not mask")},
    added_later=True,
    extra_types=PATH_TYPES,
)
WIND = NumberOrRaster(
    "WIND",
    lazy_tr("Wind speed for SAR (m/s)"),
    lazy_tr("A number, or a raster's name or path. A dark patch in a low-wind area is a look-alike."),
    minimum=0,
    maximum=80,
    optional=True,
)
UNITS = Choice(
    "UNITS",
    lazy_tr("SAR units"),
    options={
        None: _AUTOMATIC,
        "amplitude": lazy_tr("Amplitude, or an 8-bit image"),
        "power": lazy_tr("Linear power"),
        "dB": lazy_tr("Decibels"),
    },
    advanced=True,
)
SEGMENT_OIL = common.define_mapping(
    "segment_oil",
    parameters=[
        SCENE,
        *_DETECTION,
        LAND,
        WIND,
        UNITS,
        replace(common.PRESET, argument="as_published"),
        *_ATTRIBUTION,
    ],
    map_label=lazy_tr("Oil"),
    outputs=[
        common.CONFIDENCE,
        OutputValue("SCENE_USED", lazy_tr("Scene type used"), "text"),
        _OIL_KM2,
        OutputValue("LOOKALIKE_KM2", lazy_tr("Look-alikes (km²)")),
        OutputValue("OIL_PIXELS", lazy_tr("Oil (pixels)")),
        _PATCH_COUNT,
        _PROBABLE_KM2,
    ],
)

SURVEY_OIL = Specification(
    "survey_oil",
    [
        DirectoryInput("FOLDER", lazy_tr("Directory of frames")),
        replace(SCENE, options={None: lazy_tr("Ground and water"), **_OPTICAL_SCENES}),
        *_DETECTION,
        Number(
            "HEIGHT",
            lazy_tr("Height above ground level (m)"),
            lazy_tr("By default, each frame's height above the take-off point."),
            minimum=0.1,
            maximum=20_000,
            zero_is_unset=True,
            optional=True,
            advanced=True,
        ),
        replace(common.MIN_PATCH, help=""),
        common.SEED,
        *_ATTRIBUTION,
        FeatureSink("FRAMES", lazy_tr("Frames"), geometry="polygon", create_by_default=True),
        replace(common.POLYGONS, argument=None, create_by_default=True),
        *common.DEFAULT_REPORTS,
        _OIL_KM2,
        _PATCH_COUNT,
        _PROBABLE_KM2,
    ],
)

REVIEW_OIL = Specification(
    "review_oil",
    [
        VectorInput("INPUT", lazy_tr("Reviewed oil patches"), argument="patches", polygons_only=True),
        *common.DEFAULT_REPORTS,
        _OIL_KM2,
        OutputValue("ACCEPTED_KM2", lazy_tr("Accepted oil (km²)")),
        _PROBABLE_KM2,
        _PATCH_COUNT,
    ],
)

RUNS = Integer("RUNS", lazy_tr("Runs of each optimiser"), default=30, minimum=2, maximum=1000)
COMPARE_OPTIMISERS = Specification(
    "compare_optimisers",
    [
        common.IMAGERY,
        RUNS,
        SCENE,
        *common.IMAGERY_OPTIONS,
        common.SEED,
        FeatureSink("OUTPUT", lazy_tr("Comparison"), create_by_default=True),
        *common.DEFAULT_REPORTS,
    ],
)
