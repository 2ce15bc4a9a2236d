"""Running Processing algorithms in real QGIS, in this process or with `qgis_process`."""

import json
import os
import subprocess


class AlgorithmResults(dict):
    """An algorithm's outputs by name, with the `log` text and the Processing `context` of its run."""

    def get_layer(self, name):
        """Return the output `name` as a map layer."""
        from qgis.core import QgsProcessingUtils

        return QgsProcessingUtils.mapLayerFromString(self[name], self.context)

    def read_rows(self, name):
        """Return the attributes of each feature of the output `name` as a dict, with None for NULL."""
        from qgis.core import NULL

        layer = self.get_layer(name)
        return [
            {
                field: None if value == NULL else value
                for field, value in zip(layer.fields().names(), feature.attributes())
            }
            for feature in layer.getFeatures()
        ]


def convert_paths(parameters):
    """Return `parameters` with each path object, also in a list, converted to a string."""

    def convert_value(value):
        if isinstance(value, list):
            return [convert_value(entry) for entry in value]
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return {name: convert_value(value) for name, value in parameters.items()}


def run_algorithm(algorithm, feedback=None, **parameters):
    """Run `algorithm` in this process, and return its `AlgorithmResults`.

    The provider defaults to `terrasift`. A failure raises QgsProcessingException.
    """
    import processing
    from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProject

    context, feedback = QgsProcessingContext(), feedback or QgsProcessingFeedback()
    context.setProject(QgsProject.instance())
    algorithm = algorithm if ":" in algorithm else f"terrasift:{algorithm}"
    results = AlgorithmResults(
        processing.run(
            algorithm, convert_paths(parameters), context=context, feedback=feedback, is_child_algorithm=True
        )
    )
    results.context, results.log = context, feedback.textLog()
    return results


def build_command_line(algorithm, **parameters):
    """Return the `qgis_process` arguments that run `algorithm`; a list repeats its parameter."""
    pairs = [
        f"{name}={entry}"
        for name, value in parameters.items()
        for entry in (value if isinstance(value, list) else [value])
    ]
    return ["qgis_process", "--json", "run", f"terrasift:{algorithm}", "--", *pairs]


def run_qgis_process(algorithm, **parameters):
    """Run `algorithm` in a `qgis_process` subprocess, assert that it succeeds, and return its outputs."""
    completed = subprocess.run(build_command_line(algorithm, **parameters), capture_output=True, text=True)
    assert completed.returncode == 0, completed.stdout + completed.stderr
    return json.loads(completed.stdout)["results"]
