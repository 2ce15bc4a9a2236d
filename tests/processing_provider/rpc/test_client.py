"""Sessions with a real subprocess. They use no signals and no QGIS, so they also run on Windows."""

import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest
import terrasift
from support.rasters import make_class_blobs, read_band, write_raster
from support.rpc_handler import HANDLER_NAME
from terrasift.core.base import gdal_bindings
from terrasift.core.base.errors import NoValidPixelError, RunCancelledError
from terrasift.core.base.feedback import SILENT, Feedback
from terrasift.core.requests import messages
from terrasift.processing_provider.rpc import client
from terrasift.processing_provider.rpc.client import RemoteSession, SubprocessExitedError

ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
RUN_HANDLER_NAME = "terrasift.core.requests.run_handler:RunHandler"
CANCELLED = replace(SILENT, is_cancelled=lambda: True)


@pytest.fixture(scope="module", autouse=True)
def separate_subprocess():
    client.stop_subprocess()
    yield
    client.stop_subprocess()


@pytest.fixture
def open_session():
    with ExitStack() as stack:

        def open_scripted_session(feedback=SILENT, environment=ENVIRONMENT, **options):
            session = RemoteSession(HANDLER_NAME, feedback, Path(sys.executable), environment, **options)
            return stack.enter_context(closing(session))

        yield open_scripted_session


@pytest.fixture
def session(open_session):
    return open_session()


@pytest.fixture
def short_timeouts(monkeypatch):
    monkeypatch.setattr(client, "CANCEL_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(client, "EXIT_TIMEOUT_SECONDS", 0.2)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_sessions_use_one_subprocess(open_session):
    first_pid, second_pid = (open_session().send(("os:getpid",)) for _ in range(2))

    assert first_pid == second_pid != os.getpid()


def test_session_runs_on_one_thread(session):
    assert len({session.send(("threading:get_ident",)) for _ in range(5)}) == 1


def test_terrasift_error_keeps_its_class(session):
    with pytest.raises(NoValidPixelError, match="all cloud"):
        session.send(("raise_error", "terrasift.core.base.errors:NoValidPixelError", "all cloud"))


def test_library_error_keeps_builtin_class_and_traceback(session):
    with pytest.raises(ValueError, match="Expecting value") as caught:
        session.send(("json:loads", ""))

    assert "decoder.py" in str(caught.value.__cause__)


def test_unicode_error_keeps_its_message(session):
    with pytest.raises(UnicodeError, match="invalid start byte"):
        session.send(("codecs:decode", b"\xff"))


def test_unserialisable_response_raises_type_error(session):
    with pytest.raises(TypeError, match=r"threading\.Event cannot be sent"):
        session.send(("threading:Event",))


def test_handler_that_cannot_be_imported_raises_import_error():
    with pytest.raises(ImportError, match="no_such_module"):
        RemoteSession("no_such_module:Handler", SILENT, Path(sys.executable), ENVIRONMENT)


def test_feedback_arrives_in_order(open_session):
    events = []
    feedback = Feedback(
        info=lambda text: events.append(("info", text)),
        warn=lambda text: events.append(("warn", text)),
        on_step=lambda name: events.append(("step", name)),
        on_progress=lambda fraction: events.append(("progress", fraction)),
    )
    open_session(feedback).send(("report_feedback",))

    assert events == [("info", "message"), ("warn", "warning"), ("step", "step"), ("progress", 0.5)]


def test_concurrent_sessions_receive_feedback_on_their_calling_threads(open_session):
    def run_session(_):
        thread_ids = []
        feedback = replace(SILENT, info=lambda text: thread_ids.append(threading.get_ident()))
        open_session(feedback).send(("log_from_worker_after_barrier",))
        return thread_ids == [threading.get_ident()]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run_session, range(4)))


def test_cancellation_reaches_handler(open_session):
    with pytest.raises(RunCancelledError):
        open_session(CANCELLED).send(("run_until_cancelled",))


def test_close_closes_handler(session, tmp_path):
    session.send(("create_owned_file", tmp_path / "staged"))
    session.close()

    assert not (tmp_path / "staged").exists()


def test_close_ends_thread_of_session(open_session):
    closed_session, observer = open_session(), open_session()
    thread_count = observer.send(("threading:active_count",))
    closed_session.close()

    wait_until(lambda: observer.send(("threading:active_count",)) < thread_count)


def test_standard_streams_of_handler_are_separate_from_channel(session):
    assert session.send(("os:write", 1, b"[not a message\n")) == 15
    assert session.send(("os:read", 0, 10)) == b""


def test_gdal_functions_run_in_calling_process(session, monkeypatch):
    monkeypatch.setitem(
        gdal_bindings.LOCAL_FUNCTIONS, "identify_driver", lambda path: f"{path} {os.getpid()}"
    )

    assert session.send((f"{gdal_bindings.__name__}:identify_driver", "a.ecw")) == f"a.ecw {os.getpid()}"


def test_subprocess_adopts_working_directory(open_session, tmp_path, monkeypatch):
    open_session()
    monkeypatch.chdir(tmp_path)

    assert open_session().send(("os:getcwd",)) == str(tmp_path)


def test_subprocess_adopts_added_and_removed_variables(open_session):
    request = ("os:getenv", "NEW_SETTING")
    open_session()

    assert open_session(environment={**ENVIRONMENT, "NEW_SETTING": "1"}).send(request) == "1"
    assert open_session().send(request) is None


def test_exit_is_reported_with_code_and_stderr(session):
    with pytest.raises(SubprocessExitedError, match="3: out of memory"):
        session.send(("exit_with_message", b"out of memory\n"))


def test_exit_ends_other_sessions(open_session):
    idle_session = open_session()
    with pytest.raises(SubprocessExitedError):
        open_session().send(("exit_with_message", b""))

    with pytest.raises(SubprocessExitedError):
        idle_session.send(("os:getpid",))


def test_session_after_exit_starts_new_subprocess(open_session):
    first_pid = open_session().send(("os:getpid",))
    with pytest.raises(SubprocessExitedError):
        open_session().send(("exit_with_message", b""))

    assert open_session().send(("os:getpid",)) != first_pid


def test_missing_interpreter_raises_subprocess_error(tmp_path):
    client.stop_subprocess()
    with pytest.raises(SubprocessExitedError):
        RemoteSession(HANDLER_NAME, SILENT, tmp_path / "python", ENVIRONMENT)


@pytest.mark.parametrize(("feedback", "kill_on_cancel"), [(SILENT, True), (CANCELLED, False)])
def test_slow_request_is_not_killed(open_session, short_timeouts, feedback, kill_on_cancel):
    assert open_session(feedback, kill_on_cancel=kill_on_cancel).send(("time:sleep", 0.5)) is None


def test_unresponsive_subprocess_is_killed_after_cancellation(open_session, short_timeouts):
    is_blocking, is_cancelled = threading.Event(), threading.Event()
    blocked_session = open_session(replace(SILENT, info=lambda text: is_blocking.set()))
    cancelled_session = open_session(replace(SILENT, is_cancelled=is_cancelled.is_set))
    with ThreadPoolExecutor(1) as pool:
        blocked_response = pool.submit(blocked_session.send, ("hold_gil",))
        assert is_blocking.wait(30)
        time.sleep(0.5)  # for the response to `info` to reach the handler
        is_cancelled.set()
        with pytest.raises(RunCancelledError):
            cancelled_session.send(("builtins:len", "more than a pipe's buffer" * 100_000))

    assert isinstance(blocked_response.exception(), SubprocessExitedError)


def test_open_session_is_closed_when_parent_process_is_killed(tmp_path):
    code = f"""
import os, sys
from terrasift.core.base.feedback import SILENT
from terrasift.processing_provider.rpc.client import RemoteSession
session = RemoteSession({HANDLER_NAME!r}, SILENT, sys.executable, dict(os.environ))
session.send(("create_owned_file", sys.argv[1]))
session.send(("run_until_cancelled",))
"""
    staged = tmp_path / "staged"
    with subprocess.Popen([sys.executable, "-c", code, staged], env=ENVIRONMENT) as parent:
        try:
            wait_until(staged.exists)
        finally:
            parent.kill()

    wait_until(lambda: not staged.exists())


def test_modules_of_both_processes_need_only_standard_library():
    modules = [
        "processing_provider.rpc.client",
        "processing_provider.rpc.server",
        "processing_provider.dependencies.requirements",
        "core.requests.messages",
        "core.requests.preview_messages",
    ]
    environment = {**os.environ, "PYTHONPATH": str(Path(terrasift.__file__).parents[1])}
    code = "; ".join(f"import terrasift.{module}" for module in modules)

    subprocess.run([sys.executable, "-S", "-c", code], env=environment, check=True)


def test_workflow_runs_twice_into_same_path_and_leaves_no_file_open(tmp_path):
    classes = make_class_blobs((40, 50), 2)
    directory = tmp_path / "José's 沙漠 maps"
    directory.mkdir()
    scene = write_raster(directory / "scene.tif", 100 * classes.astype("uint8") + 50)
    arguments = [
        ("imagery.raster", messages.RasterReference(str(scene))),
        ("thresholds", 1),
        ("output.path", str(directory / "map.tif")),
    ]
    for _ in range(2):
        with closing(RemoteSession(RUN_HANDLER_NAME, SILENT, Path(sys.executable), ENVIRONMENT)) as session:
            session.send(messages.StartRun())
            session.send(messages.RunWorkflow("multi_threshold", arguments))
            session.send(messages.CommitRun())

    assert (read_band(directory / "map.tif") == classes + 1).all()
    shutil.rmtree(directory)  # fails on Windows if the subprocess has a file open
