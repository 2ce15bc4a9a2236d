"""Whatever the state of its output paths, every algorithm either succeeds or leaves every byte as it was."""

import os
import random
import shutil
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest
import terrasift
from qgis.core import QgsApplication, QgsProcessingException
from support.algorithm_inputs import SHAPE, write_algorithm_inputs
from support.outputs import USER_AUXILIARY_FILE, USER_STYLE, lock_file, read_tree, write_nested_vrt
from support.series import publish_item, simulate_grassland
from support.stac_server import serve_stac_catalogue

# The modules that the provider loads. `test_all_algorithms_of_the_provider_are_covered` compares the two.
ALGORITHM_IDS = sorted(
    path.stem for path in Path(terrasift.__file__).parent.glob("processing_provider/algorithms/*/[a-z]*.py")
)
OPTIONAL_IDS = {"applyunet", "findscenes", "trainunet"}
SINK_EXTENSIONS = {"findscenes": ["gpkg", "geojson"], "samplepoints": ["gpkg", "shp", "geojson"]}
# A larger number runs further random cases.
SEED_COUNT = int(os.environ.get("TERRASIFT_TEST_SEEDS", "1"))


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    with serve_stac_catalogue(tmp_path_factory.mktemp("catalogue")) as server:
        yield server


@pytest.fixture(scope="module")
def inputs_by_algorithm(qgis, catalogue, data, tmp_path_factory):
    item = publish_item(
        catalogue,
        data,
        "earth search 0",
        name="scene",
        day="2020-07-01",
        reflectance=simulate_grassland(SHAPE, 0),
        cloud=np.zeros(SHAPE, bool),
    )
    catalogue.update_state(items=[item])
    return write_algorithm_inputs(tmp_path_factory.mktemp("inputs"), catalogue.url)


def choose_destinations(algorithm, directory, rng):
    """Return a path in `directory` for each destination, with a random format for each sink."""
    destinations = {}
    for definition in algorithm.destinationParameterDefinitions():
        extensions = [definition.defaultFileExtension()]
        if definition.type() == "sink":
            has_geometry = algorithm.specification.parameters[definition.name()].geometry
            default_extensions = ["gpkg", "shp", "geojson"] if has_geometry else ["gpkg", "csv", "xlsx"]
            extensions = SINK_EXTENSIONS.get(algorithm.name(), default_extensions)
        is_directory = definition.type() == "folderDestination"
        name = definition.name().lower()
        destinations[definition.name()] = directory / (
            name if is_directory else f"{name}.{rng.choice(extensions)}"
        )
    return destinations


@contextmanager
def replace_temporarily(path):
    """Remove `path` for the block, which may put a file, a link or a directory there, and then restore it."""
    content = path.read_bytes() if path.exists() else None
    path.unlink(missing_ok=True)
    yield
    path.rmdir() if path.is_dir() else path.unlink()
    if content is not None:
        path.write_bytes(content)


def list_input_files(*values):
    """List the files among parameter values, including those in lists and directories."""
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    paths = [item for item in items if isinstance(item, Path)]
    return [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]


def iter_obstacles(files, inputs, vrt_directory, rng):
    """Set up one obstacle at a time, and yield the changed inputs with the expected error message."""
    with lock_file(rng.choice(files)):
        yield {}, "is in use"
    with lock_file(rng.choice(files), is_late=True):
        yield {}, "used by another process"

    path = rng.choice(files)
    path.chmod(0o444)
    yield {}, "is read-only"
    path.chmod(0o644)

    with replace_temporarily(path := rng.choice(files)):
        path.mkdir()
        yield {}, "is not a file"

    if input_files := list_input_files(*inputs.values()):
        with replace_temporarily(path := rng.choice(files)):
            rng.choice([os.link, os.symlink])(rng.choice(input_files), path)
            yield {}, "also an input|an input's style"

    if rasters := [path for path in files if path.suffix == ".tif"]:
        raster = rng.choice(rasters)
        for path, content in [
            (raster.with_suffix(".qml"), USER_STYLE),
            (raster.with_suffix(".tif.aux.xml"), USER_AUXILIARY_FILE),
        ]:
            with replace_temporarily(path):
                path.write_bytes(content)
                yield {}, "TerraSift did not write"

    raster_inputs = [
        name for name in inputs if any(path.suffix == ".tif" for path in list_input_files(inputs[name]))
    ]
    if raster_inputs:
        name = rng.choice(raster_inputs)
        source, *others = list_input_files(inputs[name])
        with replace_temporarily(path := rng.choice(files)):
            shutil.copyfile(source, path)
            vrt = write_nested_vrt(path, vrt_directory / source.with_suffix(".vrt").name)
            yield (
                {name: [vrt, *others] if isinstance(inputs[name], list) else vrt},
                "also an input|an input's style",
            )


@pytest.mark.parametrize("seed", range(SEED_COUNT))
@pytest.mark.parametrize(
    "algorithm_id",
    [pytest.param(name, marks=[pytest.mark.optional] * (name in OPTIONAL_IDS)) for name in ALGORITHM_IDS],
)
def test_run_succeeds_or_changes_no_byte(process, inputs_by_algorithm, tmp_path, algorithm_id, seed):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"terrasift:{algorithm_id}")
    rng, output_directory = random.Random(f"{algorithm_id} {seed}"), tmp_path / "outputs"
    destinations = choose_destinations(algorithm, output_directory, rng)
    if not destinations:
        pytest.skip("the algorithm writes no file")
    inputs = inputs_by_algorithm[algorithm_id]
    input_directory = inputs_by_algorithm["classareas"]["INPUT"].parent
    # QGIS caches the statistics of a layer that it opens.
    expected_inputs = {item for item in read_tree(input_directory).items() if not item[0].match("*.aux.xml")}
    process(algorithm_id, **inputs, **destinations)
    files = sorted(filter(Path.is_file, output_directory.rglob("*")))
    assert all(path.exists() for path in destinations.values())
    # On Windows, a file that is still open could not have been moved into place.
    assert not set(files) & {descriptor.resolve() for descriptor in Path("/proc/self/fd").glob("*")}

    refuses_any_file = algorithm_id == "traininglayer"  # it may contain samples
    for changed_inputs, message in iter_obstacles(files, inputs, tmp_path, rng):
        expected = read_tree(tmp_path)
        with pytest.raises(QgsProcessingException, match="your samples" if refuses_any_file else message):
            process(algorithm_id, **{**inputs, **changed_inputs}, **destinations)
        assert read_tree(tmp_path) == expected, message

    user_files = {output_directory / name: b"the user's" for name in ("notes.txt", "output.txt", "other.qml")}
    for path, content in user_files.items():
        path.write_bytes(content)
    with pytest.raises(QgsProcessingException) if refuses_any_file else nullcontext():
        process(algorithm_id, **inputs, **destinations)
    actual = {path: content for path, content in read_tree(output_directory).items() if content is not None}
    assert actual.keys() == {*files, *user_files}
    assert user_files.items() <= actual.items()
    assert expected_inputs <= read_tree(input_directory).items()


def test_all_algorithms_of_the_provider_are_covered(qgis):
    algorithms = QgsApplication.processingRegistry().providerById("terrasift").algorithms()
    assert (
        sorted(algorithm.name() for algorithm in algorithms if algorithm.groupId() != "models")
        == ALGORITHM_IDS
    )
