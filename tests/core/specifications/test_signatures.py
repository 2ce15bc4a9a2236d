"""Each workflow's signature agrees with its specification."""

import dataclasses
import importlib
import inspect
import pkgutil
import subprocess
import sys

import pytest
import terrasift
from terrasift.core import specifications
from terrasift.core.base.parameters import Destination, FeatureSink, ItemList, Specification

MODULES = [
    importlib.import_module(f"{specifications.__name__}.{module.name}")
    for module in pkgutil.iter_modules(specifications.__path__)
]
SPECIFICATIONS = {
    member.workflow: member
    for module in MODULES
    for member in vars(module).values()
    if isinstance(member, Specification) and member.workflow
}
CONTAINERS = {
    "before": "Imagery",
    "imagery": "Imagery",
    "inputs": "Imagery",
    "output": "MapOutput",
    "series": "Series",
}


def get_signature(workflow):
    if workflow == "train_unet":
        pytest.importorskip("onnx")
    return inspect.signature(getattr(terrasift, workflow)).parameters


def list_arguments(workflow):
    return [parameter for parameter in SPECIFICATIONS[workflow].parameters.values() if parameter.argument]


def get_declared_default(parameter):
    if isinstance(parameter, ItemList):
        return ()
    return False if isinstance(parameter, FeatureSink) else getattr(parameter, "default", None)


def test_every_workflow_has_a_specification():
    assert set(SPECIFICATIONS) == {name for name in terrasift.__all__ if name.islower()}


@pytest.mark.parametrize("workflow", SPECIFICATIONS)
def test_signature_has_the_declared_arguments(workflow):
    declared = {parameter.argument.partition(".")[0] for parameter in list_arguments(workflow)}
    assert declared == set(get_signature(workflow)) - {"run"}


@pytest.mark.parametrize("workflow", SPECIFICATIONS)
def test_signature_has_the_declared_defaults(workflow):
    signature = get_signature(workflow)
    for parameter in list_arguments(workflow):
        *containers, name = parameter.argument.split(".")
        if containers:
            container = getattr(terrasift, CONTAINERS[containers[-1]])
            actual = {field.name: field.default for field in dataclasses.fields(container)}[name]
        else:
            actual = signature[name].default
        if actual in (inspect.Parameter.empty, dataclasses.MISSING):
            assert not parameter.optional, parameter.id
        else:
            assert actual == get_declared_default(parameter), parameter.id


@pytest.mark.parametrize("workflow", SPECIFICATIONS)
def test_declared_defaults_are_valid(workflow):
    for parameter in list_arguments(workflow):
        default = get_declared_default(parameter)
        if default is not None or (isinstance(parameter, Destination) and parameter.optional):
            parameter.validate(default)


def test_specifications_import_without_third_party_packages():
    imports = "; ".join(f"import {module.__name__}" for module in MODULES)
    script = f"import sys; {imports}; print(sorted({{'numpy', 'rasterio', 'qgis'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
