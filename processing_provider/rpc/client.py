"""QGIS's side: one subprocess for all sessions, started on first use and again after it has exited."""

from __future__ import annotations

import atexit
import itertools
import os
import subprocess  # nosec B404  # the subprocess is the purpose of this module
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from ...core.base import gdal_bindings
from ...core.base.errors import RunCancelledError, TerraSiftError
from ...core.base.feedback import Feedback
from ...core.i18n import get_language, tr
from .channel import EXIT_TIMEOUT_SECONDS, CallResponse, Channel, Inbox, IncomingCall, start_daemon_thread
from .launcher import NO_CONSOLE, build_isolated_command
from .serialisation import Serialisable

CANCEL_TIMEOUT_SECONDS = 20.0  # from cancellation until an unresponsive subprocess is killed
_POLL_SECONDS = 0.2
_STDERR_TAIL_BYTES = 300


class SubprocessExitedError(TerraSiftError):
    """The subprocess has exited, which ends all of its sessions."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            tr(
                "TerraSift's subprocess has exited ({reason}); free some memory and try again, or run Check set-up.",
                reason=reason,
            )
        )


class _CoreProcess:
    """A running `server`, and the inboxes of its open sessions."""

    def __init__(self, python: Path, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self._inboxes: dict[int | None, Inbox] = {}
        self._inboxes_lock = threading.Lock()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._child = subprocess.Popen(  # nosec B603  # no shell
                build_isolated_command(python, "-m", f"{__package__}.server"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                env=environment,
                creationflags=NO_CONSOLE,
            )
        except OSError as error:
            raise SubprocessExitedError(str(error)) from None
        self.channel = Channel(self._child.stdout, self._child.stdin)  # type: ignore[arg-type]
        start_daemon_thread(self.channel.read_messages, self._dispatch)

    def add_inbox(self, session_id: int) -> Inbox:
        return self._inboxes.setdefault(session_id, SimpleQueue())

    def remove_inbox(self, session_id: int) -> None:
        with self._inboxes_lock:
            inbox = self._inboxes.pop(session_id)
        while not inbox.empty():
            if isinstance(call := inbox.get(), IncomingCall):
                self._dispatch(call)

    def stop(self) -> None:
        self.channel.close()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(EXIT_TIMEOUT_SECONDS)
        self._child.kill()
        self._child.wait()

    def describe_exit(self) -> str:
        """Return the exit code and the last line of stderr."""
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - _STDERR_TAIL_BYTES))
        last_lines = self._stderr.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([tr("exit code {code}", code=self._child.returncode), *last_lines])

    def _dispatch(self, call: IncomingCall) -> None:
        with self._inboxes_lock:
            if call.session_id is None:
                start_daemon_thread(self.channel.execute, call, gdal_bindings.LOCAL_FUNCTIONS[call.method])
            elif call.session_id in self._inboxes:
                self._inboxes[call.session_id].put(call)
            else:  # feedback for a closed session
                self.channel.execute(call, lambda *_: None)


class RemoteSession:
    """A `CoreSession` whose handler runs in the subprocess. One thread at a time may use it.

    Parameters
    ----------
    handler_name
        The handler's class, as "package.module:Class".
    feedback
        Called on the thread that waits for a response.
    python, environment
        The interpreter and its environment variables. A running subprocess adopts any changes of these variables,
        and of the language and the working directory.
    kill_on_cancel
        Whether to kill the subprocess, with its other sessions, if it ignores cancellation for
        CANCEL_TIMEOUT_SECONDS.
    """

    def __init__(
        self,
        handler_name: str,
        feedback: Feedback,
        python: Path,
        environment: Mapping[str, str],
        *,
        kill_on_cancel: bool = True,
    ) -> None:
        global _process
        with _process_lock:
            if _process is None or _process.channel.is_closed:
                _process = _CoreProcess(python, environment)
            self._process = _process
            changes = {
                name: environment.get(name) for name, _ in _process.environment.items() ^ environment.items()
            }
            _process.environment = environment
        self._feedback, self._kill_on_cancel = feedback, kill_on_cancel
        self._id, self._is_open = next(_session_ids), True
        self._inbox = self._process.add_inbox(self._id)
        try:
            self._call(
                "open", handler_name, get_language().replace("-", "_"), _get_working_directory(), changes
            )
        except Exception:
            self.close()
            raise

    def send(self, request: Serialisable) -> Serialisable:
        """Execute a request, and return its response."""
        if not self._is_open:
            raise ValueError("the session is closed")
        return self._call("send", request)

    def close(self) -> None:
        """Close the handler, unless that is already done or the subprocess has exited."""
        if self._is_open:
            self._is_open = False
            try:
                with suppress(SubprocessExitedError, RunCancelledError):
                    self._call("close")
            finally:
                self._process.remove_inbox(self._id)

    def _call(self, method: str, *arguments: object) -> Serialisable:
        process = self._process
        process.channel.submit(self._id, method, arguments, self._inbox)
        try:
            response = self._wait_for_response()
        except BaseException:  # such as KeyboardInterrupt, after which no thread would serve the feedback
            process.channel.close()
            raise
        try:
            return response.get_result()
        except RunCancelledError:
            if process.channel.is_closed:
                process.stop()
                if not self._feedback.is_cancelled():
                    raise SubprocessExitedError(process.describe_exit()) from None
            raise

    def _wait_for_response(self) -> CallResponse:
        """Serve the handler's feedback until the response arrives."""
        cancelled_seconds = 0.0
        while True:
            try:
                message = self._inbox.get(timeout=_POLL_SECONDS)
            except Empty:
                if self._kill_on_cancel and self._feedback.is_cancelled():
                    cancelled_seconds += _POLL_SECONDS
                if cancelled_seconds > CANCEL_TIMEOUT_SECONDS:
                    self._process.stop()
                continue
            if isinstance(message, CallResponse):
                return message
            self._process.channel.execute(message, getattr(self._feedback, message.method))


_process: _CoreProcess | None = None
_process_lock = threading.Lock()
_session_ids = itertools.count()


@atexit.register
def stop_subprocess() -> None:
    """Stop the subprocess, if there is one. The next session starts another."""
    if process := _process:
        process.stop()


def _get_working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted
        return str(Path(__file__).parent)
