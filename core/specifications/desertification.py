"""The algorithms that classify desertification with the GA-PSO-BP, grade it and monitor it."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol, runtime_checkable

from ..base.limits import MAX_CLUSTERS
from ..base.parameters import (
    Boolean,
    Choice,
    DirectoryDestination,
    FeatureSink,
    FieldList,
    FileDestination,
    FileInput,
    Integer,
    Number,
    NumberList,
    OutputValue,
    RasterDestination,
    RasterInput,
    Specification,
    as_advanced,
    as_fields,
)
from ..i18n import lazy_tr
from . import common, timeseries


@runtime_checkable
class _LoadedModel(Protocol):
    """A `ClassifierModel`, which this layer cannot import."""

    save: object


_JSON_FILES = lazy_tr("JSON files (*.json)")
_CUTS = NumberList(
    "CUTS",
    lazy_tr("Vegetation cover thresholds between grades, in % (default: 10, 30, 50, 70)"),
    advanced=True,
)
_TRANSITIONS = FeatureSink("TRANSITIONS", lazy_tr("Transitions"), create_by_default=True)
_CHANGE_TOTALS = (
    OutputValue("CHANGED_KM2", lazy_tr("Changed (km²)")),
    OutputValue("GAIN_KM2", lazy_tr("Gain (km²)")),
    OutputValue("LOSS_KM2", lazy_tr("Loss (km²)")),
    OutputValue("NET_KM2", lazy_tr("Net (km²)")),
)

PREPARE_SCENE = Specification(
    "prepare_scene",
    [
        FileInput(
            "PRODUCT",
            lazy_tr("Downloaded product"),
            file_filter=lazy_tr("Products (*.zip *.tar *.tar.gz *_MTL.txt MTD_MSIL*.xml manifest.safe)"),
        ),
        common.SCHEDULER,
        common.define_main_raster(lazy_tr("Reflectance")),
        OutputValue("DATE", lazy_tr("Date"), "text"),
    ],
)

DESERT_INDICES = Specification(
    "desert_indices",
    [
        replace(common.IMAGERY, label=lazy_tr("Reflectance")),
        common.DESERT_CLASSES,
        *(replace(role, layer="INPUT") for role in common.BAND_ROLES),
        common.SCALE,
        common.OFFSET,
        _CUTS,
        *as_fields("imagery", common.EXTRA_RASTERS, *common.VALID_AREA),
        *common.ZONING,
        common.SCHEDULER,
        common.define_main_raster(lazy_tr("Indices")),
        RasterDestination("GRADES", lazy_tr("Grades"), create_by_default=True),
        common.AREAS,
        *common.REPORTS,
        common.DESERT_KM2,
        common.VALID_KM2,
        common.AREAS_JSON,
    ],
)

CONTEXT = Choice(
    "CONTEXT",
    lazy_tr("Use neighbourhood features"),
    lazy_tr("Colour and texture within 50 pixels. They help on aerial imagery, and seldom on Landsat."),
    options={
        "choose": lazy_tr("If they improve the cross-validation"),
        "none": lazy_tr("Never"),
        "always": lazy_tr("Always"),
    },
    advanced=True,
    added_later=True,
)
TRAINING_METHOD = Choice(
    "METHOD",
    lazy_tr("Method"),
    options={name: name for name in ("GA-PSO-BP", "PSO-BP", "GA-BP", "BP")},
    advanced=True,
)
CLASSIFY_DESERTIFICATION = common.define_mapping(
    "classify_desertification",
    parameters=[
        common.TRAINING,
        common.CLASS_FIELD,
        common.DESERT_CLASSES,
        CONTEXT,
        TRAINING_METHOD,
        common.PRESET,
    ],
    map_label=lazy_tr("Classes"),
    outputs=[
        FileDestination("MODEL", lazy_tr("Classifier model"), file_filter=_JSON_FILES),
        common.CONFIDENCE,
        common.DESERT_KM2,
        common.OVERALL_ACCURACY,
        common.KAPPA,
    ],
)

COMPARE_CLASSIFIERS = Specification(
    "compare_classifiers",
    [
        common.IMAGERY,
        common.TRAINING,
        common.CLASS_FIELD,
        common.PRESET,
        *common.IMAGERY_OPTIONS,
        common.SEED,
        FeatureSink("OUTPUT", lazy_tr("Comparison"), optional=False),
        FeatureSink("SEPARABILITY", lazy_tr("Separability")),
        *common.DEFAULT_REPORTS,
    ],
)

APPLY_CLASSIFIER = common.define_mapping(
    "apply_classifier",
    parameters=[
        FileInput("MODEL", lazy_tr("Classifier model"), file_filter=_JSON_FILES, extra_types=(_LoadedModel,)),
        Boolean("NORMALISE", lazy_tr("Normalise to the training scene")),
    ],
    map_label=lazy_tr("Classes"),
    outputs=[common.CONFIDENCE, common.DESERT_KM2],
)

DETECT_CHANGE = Specification(
    "detect_change",
    [
        RasterInput("BEFORE", lazy_tr("Earlier class map")),
        RasterInput("AFTER", lazy_tr("Later class map")),
        common.DESERT_CLASSES,
        Boolean("GRADED", lazy_tr("Show worsening and improvement within the desert")),
        Choice(
            "MATCH",
            lazy_tr("Match classes"),
            options={
                None: lazy_tr("Automatically, with a consistency check"),
                "name": lazy_tr("By name"),
                "value": lazy_tr("By value"),
            },
            advanced=True,
            added_later=True,
        ),
        *common.ZONING,
        common.PIXEL_SIZE,
        common.CLASS_NODATA,
        common.SCHEDULER,
        common.define_main_raster(lazy_tr("Change")),
        _TRANSITIONS,
        replace(common.AREAS, create_by_default=False),
        RasterDestination("FROM_TO", lazy_tr("From-to classes")),
        *common.REPORTS,
        *_CHANGE_TOTALS,
        common.VALID_KM2,
        common.AREAS_JSON,
    ],
)

CHANGE_THRESHOLD = Number(
    "THRESHOLD",
    lazy_tr("Minimum magnitude of change"),
    lazy_tr("In standard deviations of the unchanged pixels. A higher value detects less change."),
    default=1.25,
    minimum=0,
    maximum=100,
    advanced=True,
)
SPECTRAL_CHANGE = Specification(
    "spectral_change",
    [
        RasterInput("BEFORE", lazy_tr("Earlier imagery"), argument="before.raster", needs_layer=False),
        RasterInput("AFTER", lazy_tr("Later imagery"), needs_layer=False),
        CHANGE_THRESHOLD,
        common.AREA,
        common.EXCLUDE,
        *common.MAP_ZONING,
        *as_fields("before", common.BANDS, common.PIXEL_SIZE, *common.MASKING),
        common.MAP_MIN_PATCH,
        common.SEED,
        common.SCHEDULER,
        *common.define_map_outputs(lazy_tr("Change")),
        RasterDestination("MAGNITUDE", lazy_tr("Magnitude of change")),
        _CHANGE_TOTALS[0],
    ],
)

TEMPORAL = Choice(
    "TEMPORAL",
    lazy_tr("Classify the dates"),
    lazy_tr("Jointly, a pixel changes class only if its spectrum changed, which removes most false change."),
    options={"joint": lazy_tr("Jointly"), "independent": lazy_tr("Independently, as published")},
    advanced=True,
    added_later=True,
)
CLASSIFIER = replace(
    TRAINING_METHOD, id="CLASSIFIER", label=lazy_tr("Classifier"), argument="classifier", added_later=True
)
MONITOR_DESERTIFICATION = Specification(
    "monitor_desertification",
    [
        replace(timeseries.INPUTS, label=lazy_tr("Imagery of two dates or more: rasters")),
        *timeseries.OTHER_SOURCES,
        *timeseries.DATE_RANGE,
        replace(common.TRAINING, optional=True),
        FieldList("CLASS_FIELDS", lazy_tr("Class fields"), layer="TRAINING"),
        Integer(
            "CLUSTERS",
            lazy_tr("Number of shared clusters, instead of training samples"),
            minimum=2,
            maximum=MAX_CLUSTERS,
            zero_is_unset=True,
            optional=True,
        ),
        common.DESERT_CLASSES,
        TEMPORAL,
        CLASSIFIER,
        *common.ZONING,
        *timeseries.REFLECTANCE,
        _CUTS,
        *as_fields("inputs", common.BANDS),
        common.AREA,
        common.EXCLUDE,
        *as_fields("inputs", common.PIXEL_SIZE, *common.MASKING),
        as_advanced(timeseries.COMPOSITE_METHOD),
        *timeseries.OUTPUT_GRID,
        as_advanced(common.MIN_PATCH),
        common.SEED,
        common.SCHEDULER,
        DirectoryDestination("OUTPUT_FOLDER", lazy_tr("Output directory"), optional=False),
        RasterDestination("CHANGE_MAP", lazy_tr("Change from the first date to the last")),
        replace(common.AREAS, label=lazy_tr("Areas by date")),
        _TRANSITIONS,
        FeatureSink("CHANGES", lazy_tr("Net change and annual rate"), create_by_default=True),
        replace(common.REPORT, has_default_path=True),
        common.WORKBOOK,
        *_CHANGE_TOTALS,
        OutputValue("NET_LOW_KM2", lazy_tr("Net, lower bound (km²)")),
        OutputValue("NET_HIGH_KM2", lazy_tr("Net, upper bound (km²)")),
        OutputValue("FIRST_MAP", lazy_tr("Earlier class map"), "raster"),
        OutputValue("LAST_MAP", lazy_tr("Later class map"), "raster"),
        OutputValue("NET_KM2_PER_YEAR", lazy_tr("Net (km² a year)")),
        OutputValue("FITTED_KM2_PER_YEAR", lazy_tr("Rate fitted to three dates or more (km² a year)")),
        OutputValue("FITTED_CI95", lazy_tr("Scatter around the fitted rate (km² a year)")),
        common.VALID_KM2,
        common.AREAS_JSON,
    ],
)
