"""The job table of the speed benchmark. Paths are relative to the directory that inputs.py fills."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

FULL_SIZE, SMALL_SIZE, UNET_SIZE = 10980, 250, 4096
CATALOGUE_PLACEHOLDER = "<catalogue>"  # replaced with the URL of the local STAC server
SLOW_PEERS = ("GRASS", "Orfeo ToolBox", "SCP", "odc-stac")
K_MEANS_PEER, DECODING_PEER = "scikit-learn k-means", "decoding it once"


@dataclass(frozen=True)
class Job:
    """One row of the benchmark.

    Attributes
    ----------
    name : str
        The row's label, in Markdown. It must be unique.
    call : str
        An algorithm id and its NAME=value pairs, for `qgis_process`.
    python_call : str
        The equivalent call of the Python API, if that is timed too.
    peers : mapping
        By the name of another tool, a function of peers.py and its arguments.
    is_memory_intensive : bool
        Whether to measure peak memory on eight threads too.
    has_fixed_size : bool
        Whether the input is independent of the benchmark's size, so that the job is timed on one input only.
    """

    name: str
    call: str
    python_call: str = ""
    peers: Mapping[str, str] = field(default_factory=dict)
    is_memory_intensive: bool = False
    has_fixed_size: bool = False

    @property
    def algorithm(self) -> str:
        return self.call.split()[0]


def scale_length(length: int, size: int) -> int:
    """Scale a `length` in pixels, given for `FULL_SIZE`, to the benchmark's `size`."""
    return length if size == FULL_SIZE else max(SMALL_SIZE, length * size // FULL_SIZE // 10 * 10)


_MAP, _PYTHON_PATHS = "INPUT=land/scene.tif OUTPUT=out/map.tif", "'land/scene.tif', 'out/map.tif'"
_CLUSTER, _PEER_PATHS = f"fuzzycluster {_MAP} CLUSTERS=7", "land/scene.tif out/map.tif"
_TRAINING = "TRAINING=land/training_data.shp CLASS_FIELD=id"
_CLASSIFY = "classifydesertification OUTPUT=out/map.tif"
_APPLY = f"applyclassifier {_MAP} MODEL=land/model.json"
_GRADING = "RED=3 NIR=4 SCALE=0.0001"
_CHANGE = "detectchange BEFORE=land/before.tif AFTER=land/after.tif OUTPUT=out/map.tif"
_AREA = "fuzzycluster CLUSTERS=7 AREA=mosaics/area.geojson MIN_PATCH=100000 OUTPUT=out/map.tif POLYGONS=out/patches.gpkg REPORT=out/report.html"
_TREND = "vegetationtrend OUTPUT=out/map.tif STATISTICS=out/statistics.tif"
_SEARCH = f"CATALOGUE={CATALOGUE_PLACEHOLDER} COLLECTION=own AREA=catalogue/area.geojson START=2019 END=2022"
_UNET = "applyunet INPUT=unet/scene.tif OUTPUT=out/map.tif"
_SAMPLE = "samples/simulated_"

CLUSTERING = Job(
    "`fuzzycluster`, 7 clusters",
    _CLUSTER,
    f"fuzzy_cluster({_PYTHON_PATHS}, clusters=7)",
    {K_MEANS_PEER: f"cluster_with_sklearn {_PEER_PATHS}", "GRASS": f"cluster_with_grass {_PEER_PATHS}"},
    is_memory_intensive=True,
)
CLUSTERING_OPTIONS = [
    Job(
        "+ SMOOTHING=2", f"{_CLUSTER} SMOOTHING=2", f"fuzzy_cluster({_PYTHON_PATHS}, clusters=7, smoothing=2)"
    ),
    Job(
        "+ MEMBERSHIP",
        f"{_CLUSTER} MEMBERSHIP=out/extra.tif",
        f"fuzzy_cluster({_PYTHON_PATHS}, clusters=7, membership='out/extra.tif')",
        is_memory_intensive=True,
    ),
    Job(
        "+ UNCERTAINTY",
        f"{_CLUSTER} UNCERTAINTY=out/extra.tif",
        f"fuzzy_cluster({_PYTHON_PATHS}, clusters=7, uncertainty='out/extra.tif')",
    ),
    Job(
        "+ MIN_PATCH 10 ha, POLYGONS",
        f"{_CLUSTER} MIN_PATCH=100000 POLYGONS=out/patches.gpkg",
        "fuzzy_cluster('land/scene.tif', terrasift.MapOutput('out/map.tif', 1e5, True), clusters=7)",
    ),
]
THRESHOLDING = Job("`multithreshold`", f"multithreshold {_MAP}", f"multi_threshold({_PYTHON_PATHS})")
THRESHOLDING_JP2 = Job(
    "`multithreshold`, JPEG 2000 of 3660²",
    "multithreshold INPUT=variants/scene.jp2 OUTPUT=out/map.tif",
    peers={DECODING_PEER: "decode_jp2 variants/scene.jp2"},
)
AREA_IN_SCENE = Job(
    "`fuzzycluster`, an AREA of 980² in 1000², with polygons and a report", f"{_AREA} INPUT=mosaics/small.tif"
)
AREA_IN_MOSAIC = Job("the same AREA in a mosaic of 98820²", f"{_AREA} INPUT=mosaics/huge.vrt")
TEN_DATES = Job(
    "`monitordesertification`, 10 dates of 1500²",
    f"monitordesertification INPUTS=dates/scene_200*.tif {_GRADING} OUTPUT_FOLDER=out",
)
FIFTY_DATES = Job(
    "the same, 50 dates",
    f"monitordesertification INPUTS=dates/scene_*.tif {_GRADING} OUTPUT_FOLDER=out",
    is_memory_intensive=True,
)
UNET = Job(
    f"`applyunet`, {UNET_SIZE}²",
    f"{_UNET} MODEL=unet/new.onnx",
    is_memory_intensive=True,
)
OLD_UNET = Job(
    "the same, with a network that 0.1.0 trained", f"{_UNET} MODEL=unet/unet.onnx", is_memory_intensive=True
)

JOBS = [
    Job("starting QGIS", "native:raisemessage MESSAGE=ready", has_fixed_size=True),
    CLUSTERING,
    *CLUSTERING_OPTIONS,
    Job("+ REPORT", f"{_CLUSTER} REPORT=out/report.html"),
    Job("`fuzzycluster`, count chosen", f"fuzzycluster {_MAP}"),
    Job("`fuzzycluster`, 12 bands", "fuzzycluster INPUT=variants/bands12.tif OUTPUT=out/map.tif CLUSTERS=7"),
    AREA_IN_SCENE,
    AREA_IN_MOSAIC,
    Job("`geneticcluster`", f"geneticcluster {_MAP}", f"genetic_cluster({_PYTHON_PATHS})"),
    THRESHOLDING,
    THRESHOLDING_JP2,
    Job("`relabel`", "relabel INPUT=land/before.tif 'CLASSES=1,2=one; 3=other' OUTPUT=out/map.tif"),
    Job("`classifydesertification`", f"{_CLASSIFY} INPUT=land/scene.tif {_TRAINING}"),
    Job(
        "+ CONTEXT always",
        f"{_CLASSIFY} INPUT=land/scene.tif {_TRAINING} CONTEXT=2",
    ),
    Job("+ a TIFF with one row a strip", f"{_CLASSIFY} INPUT=variants/strips.tif {_TRAINING}"),
    Job(
        "+ 10,000 training polygons",
        f"{_CLASSIFY} INPUT=land/scene.tif TRAINING=variants/sites.geojson CLASS_FIELD=id CONTEXT=1",
    ),
    Job("`compareclassifiers`", f"compareclassifiers INPUT=land/scene.tif {_TRAINING} OUTPUT=out/table.csv"),
    Job(
        "`applyclassifier`",
        _APPLY,
        f"apply_classifier({_PYTHON_PATHS}, 'land/model.json')",
        {
            "scikit-learn, 32 hidden units": f"classify_with_sklearn {_PEER_PATHS} land/training_data.tif land/sklearn.model",
            "Orfeo ToolBox": f"classify_with_orfeo {_PEER_PATHS} land/training_data.shp land/orfeo.model",
        },
    ),
    Job("+ CONFIDENCE", f"{_APPLY} CONFIDENCE=out/extra.tif"),
    Job(
        "`desertindices`",
        f"desertindices {_MAP} {_GRADING}",
        f"desert_indices({_PYTHON_PATHS}, bands=dict(red=3, nir=4), scale=1e-4)",
    ),
    Job(
        "`detectchange`",
        _CHANGE,
        "detect_change('land/before.tif', 'land/after.tif', 'out/map.tif')",
        {"SCP": "cross_tabulate_with_scp land/before.tif out/map.tif land/after.tif"},
    ),
    Job("+ FROM_TO, REPORT", f"{_CHANGE} FROM_TO=out/extra.tif REPORT=out/report.html"),
    Job(
        "`spectralchange`, 1500²",
        "spectralchange BEFORE=dates/scene_2000-08-15.tif AFTER=dates/scene_2001-08-15.tif OUTPUT=out/map.tif",
    ),
    TEN_DATES,
    FIFTY_DATES,
    Job(
        "`preparescene`, JPEG 2000 of 5490² × 6",
        "preparescene PRODUCT=download/000.SAFE OUTPUT=out/scene.tif",
        peers={DECODING_PEER: "decode_jp2 download"},
    ),
    Job(
        "`composite`, 12 scenes of 5490² × 6",
        "composite PRODUCTS=products/12 OUTPUT=out/scene.tif",
        peers={
            "numpy with bottleneck": "composite_with_bottleneck products/12 out/scene.tif",
            "odc-stac": "composite_with_odc products/12 out/scene.tif",
        },
        is_memory_intensive=True,
    ),
    Job("`composite`, 120 scenes of 1024² × 6", "composite PRODUCTS=products/120 OUTPUT=out/scene.tif"),
    Job("`findscenes`, 24 scenes in 12 pages", f"findscenes {_SEARCH} OUTPUT=out/scenes.gpkg"),
    Job(
        "`monitorfromcatalogue`, 24 scenes of 1024²",
        f"monitorfromcatalogue {_SEARCH} RESOLUTION=10 monitor:OUTPUT_FOLDER=out",
    ),
    Job(
        "`vegetationtrend`, 24 years of 4800²",
        f"{_TREND} INPUTS=ndvi/years.tif",
        peers={"numpy with bottleneck": "fit_trend_with_bottleneck ndvi/years.tif out/statistics.tif"},
        is_memory_intensive=True,
    ),
    Job("the same, 1,000 dates of 768²", f"{_TREND} INPUTS=ndvi/band.tif"),
    Job(
        "the same, stored by pixel",
        f"{_TREND} INPUTS=ndvi/pixel.tif",
    ),
    Job(
        "`landdegradation`, 24 years of 4800²",
        "landdegradation INPUTS=ndvi/years.tif COVER_BEFORE=ndvi/before.tif COVER_AFTER=ndvi/after.tif OUTPUT=out/map.tif",
    ),
    Job(
        "`segmentoil`, a Sentinel-1 GRD of 436 megapixels",
        "segmentoil INPUT=radar/S1.SAFE/manifest.safe OUTPUT=out/map.tif",
        is_memory_intensive=True,
    ),
    Job("the same, a photograph of water, 10000²", "segmentoil INPUT=aerial/water.tif OUTPUT=out/map.tif"),
    Job(
        "the same, of ground",
        "segmentoil INPUT=aerial/ground.tif OUTPUT=out/map.tif",
    ),
    Job(
        "`surveyoil`, 8 frames of 12 megapixels",
        "surveyoil FOLDER=aerial/flight POLYGONS=out/patches.gpkg",
        is_memory_intensive=True,
    ),
    UNET,
    OLD_UNET,
    Job(
        "`classareas`",
        "classareas INPUT=land/before.tif",
        "class_areas('land/before.tif')",
        {"QGIS's unique values, planar": "count_values_with_qgis land/before.tif"},
    ),
    Job("`samplepoints`", "samplepoints INPUT=land/before.tif OUTPUT=out/points.gpkg"),
    Job(
        "`assessaccuracy`, against a raster",
        "assessaccuracy INPUT=land/before.tif REFERENCE_RASTER=land/after.tif",
    ),
    Job(
        "`comparesegmentation`, 1500², with the image",
        "comparesegmentation INPUT=dates/before.tif REFERENCE=dates/after.tif IMAGE=dates/scene.tif",
    ),
    Job("`printmap`", "printmap INPUT=land/before.tif OUTPUT=out/map.pdf"),
    *(
        Job(f"`{algorithm}`{detail}", f"{algorithm} {parameters}", has_fixed_size=True)
        for algorithm, detail, parameters in [
            (
                "trainunet",
                ", 100 steps",
                f"INPUTS={_SAMPLE}land_2015.tif TRAINING={_SAMPLE}training.geojson CLASS_FIELD=class STEPS=100 MODEL=out/unet.onnx",
            ),
            ("compareoptimisers", ", 5 runs", f"INPUT={_SAMPLE}oil_sar.tif RUNS=5 OUTPUT=out/table.csv"),
            (
                "changebetweendates",
                "",
                f"BEFORE={_SAMPLE}land_2015.tif AFTER={_SAMPLE}land_2025.tif TRAINING={_SAMPLE}training.geojson "
                "CLASS_FIELD=class DESERT_CLASSES=sand before:OUTPUT=out/before.tif after:OUTPUT=out/after.tif "
                "change:OUTPUT=out/change.tif change:REPORT=out/report.html sorted:TRANSITIONS=out/table.csv",
            ),
            (
                "clustersbyzone",
                "",
                f"INPUT={_SAMPLE}land_2015.tif ZONES={_SAMPLE}zones.geojson clusters:OUTPUT=out/map.tif zones:AREAS=out/table.csv",
            ),
            (
                "oilpatches",
                "",
                f"INPUT={_SAMPLE}oil_sar.tif oil:OUTPUT=out/map.tif oil:REPORT=out/report.html patches:POLYGONS=out/patches.gpkg",
            ),
            ("reviewoil", "", f"INPUT={_SAMPLE}oil_patches.geojson REPORT=out/report.html"),
            ("sampledata", "", "OUTPUT_FOLDER=out"),
            ("traininglayer", "", "OUTPUT=out/training.gpkg"),
            ("checksetup", "", ""),
        ]
    ),
]
