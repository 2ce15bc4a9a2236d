"""Algorithms on the threads of QGIS's task manager, as the toolbox runs them."""

from functools import partial

import pytest
from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtCore import QEventLoop
from support.processing import convert_paths


def run_concurrently(**parameters_by_algorithm):
    """Run each algorithm as a background task, all at once, and return their outputs by algorithm."""
    loop, outputs, failure_logs = QEventLoop(), {}, {}
    references = []  # a task does not own its context and feedback

    def record_result(name, feedback, succeeded, results):
        outputs[name] = results
        if not succeeded:
            failure_logs[name] = feedback.textLog()
        if len(outputs) == len(parameters_by_algorithm):
            loop.quit()

    for name, parameters in parameters_by_algorithm.items():
        context, feedback = QgsProcessingContext(), QgsProcessingFeedback()
        algorithm = QgsApplication.processingRegistry().algorithmById(f"terrasift:{name}")
        task = QgsProcessingAlgRunnerTask(algorithm, convert_paths(parameters), context, feedback)
        task.executed.connect(partial(record_result, name, feedback))
        references.append((context, feedback, task))
        QgsApplication.taskManager().addTask(task)
    loop.exec()
    assert not failure_logs
    return outputs


def run_analysis(sample_data, directory):
    """Run six algorithms in three dependent stages, and return their outputs by algorithm."""
    before, after, model = directory / "before.tif", directory / "after.tif", directory / "model.json"
    outputs = run_concurrently(
        segmentoil={"INPUT": sample_data["SAR"], "OUTPUT": directory / "oil.tif", "POLYGONS": "memory:"},
        fuzzycluster={
            "INPUT": sample_data["BEFORE"],
            "OUTPUT": directory / "clusters.tif",
            "REPORT": directory / "clusters.html",
        },
        classifydesertification={
            "INPUT": sample_data["BEFORE"],
            "TRAINING": sample_data["TRAINING"],
            "CLASS_FIELD": "class",
            "DESERT_CLASSES": "sand",
            "MODEL": model,
            "OUTPUT": before,
        },
    )
    outputs |= run_concurrently(
        applyclassifier={"INPUT": sample_data["AFTER"], "MODEL": model, "OUTPUT": after}
    )
    outputs |= run_concurrently(
        detectchange={
            "BEFORE": before,
            "AFTER": after,
            "OUTPUT": directory / "change.tif",
            "REPORT": directory / "change.html",
        },
        classareas={"INPUT": after, "ZONES": sample_data["ZONES"], "AREAS": directory / "areas.gpkg"},
    )
    return outputs


@pytest.fixture(scope="module")
def repetitions(sample_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tasks")
    return [run_analysis(sample_data, directory) for _ in range(3)]


def test_repeated_concurrent_tasks_give_same_areas(repetitions):
    areas = [{name: results["AREAS_JSON"] for name, results in outputs.items()} for outputs in repetitions]
    assert areas[0] == areas[1] == areas[2]


def test_net_change_of_tasks_equals_difference_of_desert_areas(repetitions):
    outputs = repetitions[-1]
    expected = outputs["applyclassifier"]["DESERT_KM2"] - outputs["classifydesertification"]["DESERT_KM2"]
    assert outputs["detectchange"]["NET_KM2"] == pytest.approx(expected)
