import os
import shutil
from pathlib import Path

import pytest
import terrasift
from support.clusters import HOST, find_free_port, start_dask_cluster, start_spark_cluster, wait_until
from support.rasters import make_box, make_class_blobs, read_band, simulate_imagery, write_raster
from support.training import make_training_sites
from terrasift.core.base.errors import RunCancelledError, TerraSiftError
from terrasift.core.base.feedback import Feedback
from terrasift.core.executors.threads import TILE_BUDGET_BYTES
from terrasift.core.pipeline import staging
from terrasift.core.pipeline.mapping import MapOutput
from terrasift.core.pipeline.run import Run
from terrasift.core.workflows.class_areas import class_areas
from terrasift.core.workflows.classify import classify_desertification
from terrasift.core.workflows.detect_change import detect_change
from terrasift.core.workflows.fuzzy_cluster import fuzzy_cluster
from terrasift.core.workflows.multi_threshold import multi_threshold
from terrasift.core.workflows.sample_data import sample_data
from terrasift.core.workflows.segment_oil import segment_oil

TRUTH = make_class_blobs((200, 260), 3, sigma=9)


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", simulate_imagery(TRUTH, noise=150))


@pytest.fixture(scope="module", params=["dask", "spark"])
def scheduler(request, tmp_path_factory):
    if request.param == "dask":
        with start_dask_cluster() as (address, _):
            yield address
    else:
        with start_spark_cluster(tmp_path_factory.mktemp("spark")) as master:
            yield master


def run_all_workflows(scene, sar_scene, directory, scheduler):
    with Run(scheduler=scheduler, tile_size=128).started() as run:
        options = {
            "clusters": 3,
            "every_pixel": True,
            "smoothing": 1,
            "membership": directory / "memberships.tif",
        }
        maps = [
            fuzzy_cluster(
                scene, MapOutput(directory / "clusters.tif", min_patch=500), **options, run=run
            ).map,
            classify_desertification(
                scene, directory / "classes.tif", make_training_sites(TRUTH), "class", run=run
            ).map,
            multi_threshold(scene, directory / "slices.tif", run=run).map,
            segment_oil(sar_scene, directory / "oil.tif", run=run).map,
        ]
        truth = write_raster(directory.with_name("truth.tif"), TRUTH)
        tables = [
            detect_change(
                truth,
                write_raster(directory.with_name("later.tif"), TRUTH[::-1]),
                directory / "change.tif",
                run=run,
            ).table,
            class_areas(truth, zones=[make_box(9, 9, 150, 150)], run=run).table,
        ]
    return [*tables, *(map_result.areas.table for map_result in maps)], [
        read_band(path, None).tobytes() for path in sorted(directory.glob("*.tif"))
    ]


@pytest.mark.optional
def test_cluster_results_equal_thread_results(scheduler, scene, tmp_path):
    sar_scene = sample_data(tmp_path)["sar"]
    assert run_all_workflows(scene, sar_scene, tmp_path / "cluster", scheduler) == run_all_workflows(
        scene, sar_scene, tmp_path / "threads", None
    )


@pytest.mark.optional
def test_input_unreadable_on_workers_is_reported(scheduler, scene, tmp_path):
    with scene.open("rb") as file, pytest.raises(TerraSiftError, match="Workers must see"):
        local_link = tmp_path / "only_here.tif"
        local_link.symlink_to(f"/proc/self/fd/{os.dup2(file.fileno(), 999)}")
        fuzzy_cluster(local_link, tmp_path / "map.tif", run=Run(scheduler=scheduler))
    os.close(999)


@pytest.mark.optional
@pytest.mark.parametrize("scheduler", ["dask"], indirect=True)
def test_workers_write_mosaic_to_shared_storage(scheduler, scene, tmp_path):
    run, expected = Run(scheduler=scheduler, tile_size=16), fuzzy_cluster(scene, clusters=3).map
    actual = fuzzy_cluster(scene, tmp_path / "out" / "map.vrt", clusters=3, run=run).map
    assert (actual.read() == expected.read()).all() and actual.areas.table == expected.areas.table


@pytest.mark.optional
@pytest.mark.parametrize("scheduler", ["dask"], indirect=True)
def test_mosaic_on_unshared_storage_is_rejected(scheduler, scene, tmp_path, monkeypatch):
    run, expected = Run(scheduler=scheduler, tile_size=16), fuzzy_cluster(scene, clusters=3).map
    actual = fuzzy_cluster(scene, tmp_path / "out" / "map.vrt", clusters=3, run=run).map
    # Through /proc/self, only this process can reach the staging directory.
    monkeypatch.chdir(tmp_path / "out")
    create_directory = staging.create_unique_directory
    monkeypatch.setattr(
        staging,
        "create_unique_directory",
        lambda parent, prefix: create_directory(Path("/proc/self/cwd"), prefix),
    )
    with pytest.raises(TerraSiftError, match="storage that the workers share"):
        fuzzy_cluster(scene, actual.path, clusters=2, run=run)
    assert (actual.read() == expected.read()).all()


@pytest.mark.optional
def test_cancellation_stops_cluster_tasks(scheduler, scene, tmp_path):
    fractions = [0]
    feedback = Feedback(on_progress=fractions.append, is_cancelled=lambda: fractions[-1] > 0.3)
    with pytest.raises(RunCancelledError):
        fuzzy_cluster(scene, tmp_path / "map.tif", run=Run(feedback, scheduler, tile_size=16))
    if scheduler.startswith("spark"):
        import pyspark

        assert pyspark.SparkContext._active_spark_context is None
    else:
        import distributed

        with distributed.Client(scheduler, set_as_default=False) as client:
            wait_until(
                lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)), 10
            )
    assert not (tmp_path / "map.tif").exists()


@pytest.mark.optional
def test_killed_dask_worker_does_not_change_result(scene, tmp_path):
    expected = fuzzy_cluster(scene, tmp_path / "threads.tif").map
    with start_dask_cluster() as (address, workers):
        feedback = Feedback(on_progress=lambda fraction: fraction > 0.5 and workers[0].kill())
        actual = fuzzy_cluster(scene, tmp_path / "dask.tif", run=Run(feedback, address, tile_size=32)).map
        assert workers[0].wait(10) < 0
    assert (read_band(actual.path) == read_band(expected.path)).all()
    assert actual.areas.table == expected.areas.table


@pytest.mark.optional
@pytest.mark.parametrize(
    ("other_release", "message"), [(False, "lacks TerraSift"), (True, "install the same")]
)
def test_worker_without_matching_terrasift_is_rejected(scene, tmp_path, other_release, message):
    if other_release:
        shutil.copytree(Path(terrasift.__file__).parent / "core", tmp_path / "terrasift" / "core")
        shutil.copy(Path(terrasift.__file__).with_name("metadata.txt"), tmp_path / "terrasift")
        (tmp_path / "terrasift" / "core" / "newer.py").write_text("NEW = True\n")
    with (
        start_dask_cluster(1, PYTHONPATH=str(tmp_path)) as (address, _),
        pytest.raises(TerraSiftError, match=message),
    ):
        fuzzy_cluster(scene, tmp_path / "map.tif", run=Run(scheduler=address))


@pytest.mark.parametrize(("scheme", "package"), [("tcp", "distributed"), ("spark", "pyspark")])
def test_unreachable_scheduler_or_missing_package_is_reported(process, scene, tmp_path, scheme, package):
    from importlib.util import find_spec

    from qgis.core import QgsProcessingException

    with pytest.raises(
        QgsProcessingException,
        match="accepts no connection" if find_spec(package) else f"pip install {package}",
    ):
        process(
            "fuzzycluster",
            INPUT=scene,
            OUTPUT=tmp_path / "map.tif",
            SCHEDULER=f"{scheme}://{HOST}:{find_free_port()}",
        )


def test_malformed_scheduler_address_is_rejected(scene, tmp_path):
    with pytest.raises(TerraSiftError, match="give an address such as"):
        fuzzy_cluster(scene, tmp_path / "map.tif", run=Run(scheduler="dask"))


@pytest.mark.parametrize(
    ("cost", "max_pending"), [(0, 10), (TILE_BUDGET_BYTES // 3, 3), (2 * TILE_BUDGET_BYTES, 2)]
)
def test_tile_cost_limits_pending_tasks(cost, max_pending):
    started_items = []
    with Run(threads=8).started() as run:
        for index, _ in enumerate(run.map(started_items.append, range(30), cost)):
            wait_until(lambda index=index: len(started_items) >= min(index + max_pending, 30), 10)
            assert len(started_items) <= index + max_pending
