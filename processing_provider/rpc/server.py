"""The subprocess. It exits when QGIS's end of the pipe closes, which also happens if QGIS is killed."""

from __future__ import annotations

import atexit
import faulthandler
import os
import pkgutil
import signal
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from ...core.base import gdal_bindings
from ...core.base.feedback import Feedback
from ...core.i18n import set_language
from .channel import EXIT_TIMEOUT_SECONDS, Channel, IncomingCall

if TYPE_CHECKING:
    from ...core.requests.messages import CoreRequest, CoreSession


class _ServerSession:
    """A handler, and the one thread that runs it: a run keeps thread-local GDAL state between requests."""

    def __init__(self, channel: Channel, session_id: int | None) -> None:
        self.executor = ThreadPoolExecutor(1, thread_name_prefix="terrasift-session")
        self._handler: CoreSession | None = None
        callbacks = ("info", "warn", "on_progress", "on_step", "is_cancelled")
        self._feedback = Feedback(**{name: partial(channel.call, session_id, name) for name in callbacks})  # type: ignore[arg-type]

    def open(
        self, handler_name: str, language: str, directory: str, changes: Mapping[str, str | None]
    ) -> None:
        set_language(language)
        os.chdir(directory)
        _update_environment(changes)
        self._handler = pkgutil.resolve_name(handler_name)(self._feedback)

    def send(self, request: CoreRequest[object]) -> object:
        return self._handler and self._handler.send(request)

    def close(self) -> None:
        handler, self._handler = self._handler, None
        if handler:
            handler.close()


def serve() -> None:
    """Execute the calls from stdin until it closes, and then close every session."""
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # the output of libraries must not reach the pipe
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # QGIS receives Ctrl-C too, and cancels the run
    atexit.register(os._exit, 0)  # runs after the other handlers; QGIS waits, and unloading modules is slow
    gdal_bindings.delegate_calls(partial(channel.call, None))
    sessions: dict[int | None, _ServerSession] = {}

    def dispatch(call: IncomingCall) -> None:
        if call.method == "open":
            sessions[call.session_id] = _ServerSession(channel, call.session_id)
        session = sessions[call.session_id]
        session.executor.submit(channel.execute, call, getattr(session, call.method))
        if call.method == "close":
            sessions.pop(call.session_id).executor.shutdown(wait=False)

    channel.read_messages(dispatch)
    faulthandler.dump_traceback_later(EXIT_TIMEOUT_SECONDS, exit=True)  # this timer does not need the GIL
    for session in sessions.values():
        session.executor.submit(session.close)
    for session in sessions.values():
        session.executor.shutdown()


def _update_environment(changes: Mapping[str, str | None]) -> None:
    """Set variables, unset those that are None, and add newly installed packages to `sys.path`."""
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    paths = filter(None, (changes.get("PYTHONPATH") or "").split(os.pathsep))
    sys.path[:0] = [path for path in paths if path not in sys.path]


if __name__ == "__main__":
    serve()
