"""The smallest valid inputs of each algorithm, for tests that run all of them."""

import shutil
from pathlib import Path

import numpy as np
from terrasift.core.legend import Legend
from terrasift.core.timeseries.land_cover import build_cover_legend

from .oil import make_ellipse_mask, simulate_rgb_image, simulate_sar, write_drone_frame
from .products import QA_CLEAR, write_landsat_product
from .rasters import make_box, make_class_blobs, write_features, write_raster
from .series import COLLECTION, simulate_grassland, write_observation, write_years
from .training import make_training_sites

RELEASED_DIRECTORY = Path(__file__).parents[1] / "released"
SHAPE = (48, 48)
CLASS_NAMES = ["grass", "sand"]


def write_algorithm_inputs(directory, catalogue_url):
    """Write all input files to `directory`, and return each algorithm's input parameters by algorithm id.

    A new algorithm needs an entry here. The destinations are not included.
    """
    truth, rng = make_class_blobs(SHAPE, 2, sigma=8), np.random.default_rng(0)
    reflectance = simulate_grassland(SHAPE, 0) + np.float32(0.2) * truth
    scenes = [write_observation(directory / f"scene_{year}-07-01.tif", reflectance) for year in (2015, 2020)]
    class_map = write_raster(
        directory / "classes.tif", truth + 1, tags=Legend.numbered(CLASS_NAMES).to_tags()
    )
    cover = write_raster(
        directory / "cover.tif", np.full((4, 4), 2, np.uint8), tags=build_cover_legend().to_tags()
    )
    ndvi = write_years(directory / "ndvi.tif", rng.uniform(0.3, 0.5, (16, 4, 4)))
    slick = make_ellipse_mask(SHAPE, 24, 24, 5, 12)
    sar = write_raster(directory / "sar.tif", simulate_sar(slick))
    sites = write_features(directory / "sites.geojson", make_training_sites(truth, CLASS_NAMES, site_size=3))
    zones = write_features(directory / "zones.geojson", [make_box(0, 0, 24, 48)])
    patches = write_features(directory / "patches.geojson", [make_box(0, 0, 9, 9, review="accepted")])
    product = write_landsat_product(directory, reflectance, np.full(SHAPE, QA_CLEAR))
    (directory / "flight").mkdir()
    write_drone_frame(
        directory / "flight/frame.jpg", simulate_rgb_image((200, 175, 140), (slick, (40, 32, 26)))
    )
    released_scene, classifier, network = (
        shutil.copyfile(RELEASED_DIRECTORY / "0.1.0" / name, directory / name)
        for name in ("simulated_scene.tif", "classifier.json", "unet.onnx")
    )
    training = {"TRAINING": sites, "CLASS_FIELD": "class"}
    return {
        "applyclassifier": {"INPUT": released_scene, "MODEL": classifier},
        "applyunet": {"INPUT": released_scene, "MODEL": network},
        "assessaccuracy": {"INPUT": class_map, "REFERENCE": sites, "CLASS_FIELD": "class"},
        "classareas": {"INPUT": class_map, "ZONES": zones},
        "classifydesertification": {"INPUT": scenes[0], "METHOD": 3, **training},
        "compareclassifiers": {"INPUT": scenes[0], **training},
        "compareoptimisers": {"INPUT": sar, "RUNS": 2},
        "comparesegmentation": {"INPUT": class_map, "REFERENCE": class_map},
        "composite": {"INPUTS": scenes},
        "desertindices": {"INPUT": scenes[0]},
        "detectchange": {"BEFORE": class_map, "AFTER": class_map, "DESERT_CLASSES": "sand"},
        "findscenes": {
            "AREA": zones,
            "START": "2020",
            "END": "2020",
            "CATALOGUE": catalogue_url,
            "COLLECTION": COLLECTION,
        },
        "fuzzycluster": {"INPUT": scenes[0], "CLUSTERS": 2},
        "geneticcluster": {"INPUT": scenes[0], "MAX_CLUSTERS": 3},
        "landdegradation": {"INPUTS": [ndvi], "COVER_BEFORE": cover, "COVER_AFTER": cover},
        "monitordesertification": {"INPUTS": scenes},
        "multithreshold": {"INPUT": sar},
        "preparescene": {"PRODUCT": next(product.glob("*_MTL.txt"))},
        "printmap": {"INPUT": class_map},
        "relabel": {"INPUT": class_map, "CLASSES": "1=steppe; 2=dune"},
        "reviewoil": {"INPUT": patches},
        "sampledata": {},
        "samplepoints": {"INPUT": class_map, "COUNT": 20},
        "segmentoil": {"INPUT": sar},
        "spectralchange": {"BEFORE": scenes[0], "AFTER": scenes[1]},
        "surveyoil": {"FOLDER": directory / "flight"},
        "traininglayer": {"CLASSES": "grass,sand", "CRS": "EPSG:4326"},
        "trainunet": {"INPUTS": scenes[:1], "LABELS": [class_map], "STEPS": 1},
        "vegetationtrend": {"INPUTS": [ndvi]},
    }
