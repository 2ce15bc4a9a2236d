"""The algorithms that cluster imagery and name the clusters."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..base.limits import MAX_CLUSTERS, MAX_THRESHOLDS
from ..base.parameters import (
    Choice,
    FeatureSink,
    FieldName,
    Integer,
    Number,
    OutputValue,
    RasterDestination,
    Specification,
    Text,
    VectorInput,
    as_advanced,
)
from ..i18n import lazy_tr
from . import common

_CENTRES = FeatureSink("CENTRES", lazy_tr("Cluster centres"))
_CLUSTER_COUNT = OutputValue("CLUSTER_COUNT", lazy_tr("Number of clusters"))

CLUSTERS = Integer(
    "CLUSTERS", lazy_tr("Number of clusters (0 = automatic)"), default=0, minimum=0, maximum=MAX_CLUSTERS
)
SMOOTHING = Number("SMOOTHING", lazy_tr("Smoothing (pixels; 0 = none)"), default=0, minimum=0, maximum=20)
FUZZY_METHOD = Choice(
    "METHOD",
    lazy_tr("Method"),
    options={"PFC": lazy_tr("Picture fuzzy clustering (PFC)"), "FCM": lazy_tr("Fuzzy c-means (FCM)")},
    advanced=True,
)
FUZZINESS = Number("FUZZINESS", lazy_tr("Fuzziness"), default=1.5, minimum=1.01, maximum=5, advanced=True)
EXPONENT = Number(
    "EXPONENT", lazy_tr("Exponent of the refusal degree"), default=0.6, minimum=0.01, maximum=1, advanced=True
)
FUZZY_CLUSTER = common.define_mapping(
    "fuzzy_cluster",
    parameters=[
        CLUSTERS,
        SMOOTHING,
        FUZZY_METHOD,
        FUZZINESS,
        EXPONENT,
        Choice(
            "FIT",
            lazy_tr("Fit the centres to"),
            argument="every_pixel",
            options={False: lazy_tr("A sample"), True: lazy_tr("Every pixel")},
            advanced=True,
        ),
    ],
    map_label=lazy_tr("Clusters"),
    outputs=[
        RasterDestination("MEMBERSHIP", lazy_tr("Memberships")),
        RasterDestination("UNCERTAINTY", lazy_tr("Uncertainty")),
        _CENTRES,
        _CLUSTER_COUNT,
        OutputValue("PBM", lazy_tr("PBM index")),
        OutputValue("SWC", lazy_tr("Silhouette width")),
    ],
)

MIN_CLUSTER_COUNT = Integer(
    "MIN_CLUSTERS", lazy_tr("Minimum number of clusters"), default=2, minimum=2, maximum=MAX_CLUSTERS
)
MAX_CLUSTER_COUNT = Integer(
    "MAX_CLUSTERS", lazy_tr("Maximum number of clusters"), default=12, minimum=2, maximum=MAX_CLUSTERS
)
GENETIC_CLUSTER = common.define_mapping(
    "genetic_cluster",
    parameters=[MIN_CLUSTER_COUNT, MAX_CLUSTER_COUNT],
    map_label=lazy_tr("Clusters"),
    outputs=[_CENTRES, _CLUSTER_COUNT],
)

THRESHOLDS = Integer(
    "THRESHOLDS", lazy_tr("Number of thresholds"), default=2, minimum=1, maximum=MAX_THRESHOLDS
)
THRESHOLD_METHOD = Choice(
    "METHOD",
    lazy_tr("Method"),
    options={"exact": lazy_tr("Exact"), "IKHA": "IKHA", "DKHA": "DKHA", "KHA": "KHA"},
    advanced=True,
)
MULTI_THRESHOLD = common.define_mapping(
    "multi_threshold",
    parameters=[THRESHOLDS, THRESHOLD_METHOD],
    map_label=lazy_tr("Brightness classes"),
    outputs=[OutputValue("VALUES", lazy_tr("Thresholds"), "text")],
)

RELABEL = Specification(
    "relabel",
    [
        common.CLASS_MAP,
        Text(
            "CLASSES",
            lazy_tr("New names, such as 1=water; 2,3=sand"),
            lazy_tr(
                "Classes that are not listed stay as they are. The name nodata drops a class, and a colour may "
                "follow a name: 1=water #2f5d9e."
            ),
            optional=True,
            extra_types=(Mapping,),
        ),
        VectorInput("SAMPLES", lazy_tr("Or name the classes from samples"), optional=True),
        replace(common.CLASS_FIELD, layer="SAMPLES", optional=True),
        Choice(
            "LEGEND",
            lazy_tr("Or name them from a standard legend"),
            options={None: lazy_tr("No legend"), "ESA CCI": "ESA CCI", "WorldCover": "WorldCover"},
        ),
        VectorInput("CORRECTIONS", lazy_tr("Corrections"), optional=True, polygons_only=True),
        FieldName(
            "CORRECTION_FIELD", lazy_tr("Class field of the corrections"), layer="CORRECTIONS", optional=True
        ),
        common.DESERT_CLASSES,
        *common.MAP_ZONING,
        as_advanced(common.MAP_MIN_PATCH),
        common.PIXEL_SIZE,
        common.CLASS_NODATA,
        common.SCHEDULER,
        *common.define_map_outputs(lazy_tr("Named classes")),
        FeatureSink("CHANGES", lazy_tr("Reclassification table")),
        common.DESERT_KM2,
    ],
)
