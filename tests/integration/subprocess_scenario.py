"""A script for test_subprocess_mode.py: it runs the algorithms in Spanish, and writes their results to facts.json.

Its argument is a raster in a format that only QGIS's GDAL reads.
"""

import json
import os
import sys
from pathlib import Path

import terrasift
from processing.core.Processing import Processing
from qgis.core import QgsApplication, QgsProcessingException, QgsProcessingFeedback, QgsVectorLayer
from support.processing import run_algorithm
from terrasift.core.i18n import set_language

TABLES = ("patches.gpkg", "oil.gpkg", "zones.csv", "points.geojson", "tables.xlsx|layerid=2")
runs = {}


class RecordingFeedback(QgsProcessingFeedback):
    """Records the log, and cancels at the first step after `cancel_percent`."""

    def __init__(self, cancel_percent):
        super().__init__()
        self.lines, self._cancel_percent = [], cancel_percent

    def pushInfo(self, text):
        self.lines.append(text)

    def pushWarning(self, text):
        self.lines.append(f"warning: {text}")

    def setProgressText(self, text):
        self.lines.append(f"step: {text}")
        if self.progress() > self._cancel_percent:
            self.cancel()


def record_run(algorithm, run_name=None, cancel_percent=101, **parameters):
    feedback = RecordingFeedback(cancel_percent)
    try:
        results = run_algorithm(algorithm, feedback, **parameters)
    except QgsProcessingException as error:
        results = {"error": str(error)}
    log = [line for line in feedback.lines if not line.startswith("Compilando")]  # depends on numba's cache
    runs[run_name or algorithm] = {**results, "log": log}
    return results


def run_algorithms():
    data = record_run("sampledata", OUTPUT_FOLDER="data")
    scene, training = {"INPUT": data["BEFORE"]}, {"TRAINING": data["TRAINING"], "CLASS_FIELD": "class"}
    dates = {"INPUTS": [data["BEFORE"], data["AFTER"]]}
    extra_outputs = {"POLYGONS": "patches.gpkg", "REPORT": "report.html", "WORKBOOK": "tables.xlsx"}
    record_run("fuzzycluster", **scene, CLUSTERS=4, MIN_PATCH=9000, OUTPUT="clusters.tif", **extra_outputs)
    record_run(
        "fuzzycluster", "cancelled", 30, **scene, CLUSTERS=4, OUTPUT="cancelled.tif", AREAS="cancelled.csv"
    )
    record_run("fuzzycluster", "invalid", **scene, BANDS=[99], OUTPUT="invalid.tif")
    record_run("multithreshold", INPUT=sys.argv[1], OUTPUT="foreign.tif")
    record_run("segmentoil", INPUT=data["SAR"], OUTPUT="oil.tif", POLYGONS="oil.gpkg")
    classifier = {"METHOD": 3, "CONTEXT": 1, "MODEL": "model.json"}
    record_run("classifydesertification", **scene, **training, **classifier, OUTPUT="land.tif")
    record_run("applyclassifier", INPUT=data["AFTER"], MODEL="model.json", OUTPUT="after.tif")
    record_run(
        "detectchange", BEFORE="land.tif", AFTER="after.tif", DESERT_CLASSES="sand", OUTPUT="change.tif"
    )
    record_run("comparesegmentation", INPUT="land.tif", REFERENCE="after.tif")
    record_run("classareas", INPUT="land.tif", ZONES=data["ZONES"], AREAS="zones.csv")
    record_run("samplepoints", INPUT="land.tif", COUNT=40, OUTPUT="points.geojson")
    record_run("assessaccuracy", INPUT="land.tif", REFERENCE=data["TRAINING"], CLASS_FIELD="class")
    record_run("monitordesertification", **dates, DESERT_CLASSES="4,5", OUTPUT_FOLDER="history")
    record_run("composite", **dates, OUTPUT="composite.tif")
    record_run("traininglayer", CLASSES="a,b", CRS="EPSG:4326", OUTPUT="empty.gpkg")
    record_run("printmap", INPUT="land.tif", IMAGE=data["BEFORE"], OUTPUT="sheet.pdf")


def read_rows(source):
    features = QgsVectorLayer(source).getFeatures()
    return [[*map(str, feature.attributes()), feature.geometry().asWkt(6)] for feature in features]


application = QgsApplication([], False)
application.initQgis()
Processing.initialize()
plugin = terrasift.classFactory(None)
plugin.initProcessing()
set_language("es")
run_algorithms()
facts = {
    "runs": runs,
    "tables": {source: read_rows(source) for source in TABLES},
    "heavy_modules": sorted({"numba", "rasterio", "scipy", "matplotlib"} & set(sys.modules)),
}
plugin.unload()
Path("facts.json").write_text(json.dumps(facts).replace(os.getcwd(), ""))
os._exit(0)  # QGIS's layers can crash the interpreter during finalisation
