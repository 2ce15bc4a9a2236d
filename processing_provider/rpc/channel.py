"""Calls in both directions between two processes, as lines of JSON over a pair of pipes."""

from __future__ import annotations

import itertools
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Union

from ...core.base.errors import RunCancelledError
from .serialisation import Json, Serialisable, decode_value, encode_value

EXIT_TIMEOUT_SECONDS = 5  # for the subprocess to remove its staged outputs once the channel has closed


@dataclass(frozen=True)
class IncomingCall:
    """A call from the other process. `session_id` is None for a function of `gdal_bindings`."""

    call_id: int
    session_id: int | None
    method: str
    arguments: Json


@dataclass(frozen=True)
class CallResponse:
    """The encoded result of a call, or the exception that it raised."""

    value: Json
    error: Json

    def get_result(self) -> Serialisable:
        """Return the result, or raise the exception."""
        if self.error is not None:
            raise decode_value(self.error)
        return decode_value(self.value)


Inbox = SimpleQueue[Union[IncomingCall, CallResponse]]
_CLOSED_RESPONSE = CallResponse(None, encode_value(RunCancelledError()))


class Channel:
    """One end of a connection. It is thread-safe; once it has closed, every call raises RunCancelledError."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.is_closed = False
        self._incoming = incoming
        self._call_ids = itertools.count()
        self._inbox_by_call_id: dict[int, Inbox] = {}
        self._lock = threading.Lock()
        # A separate thread writes, so that a full pipe never blocks a caller.
        self._outbox: SimpleQueue[str | None] = SimpleQueue()
        start_daemon_thread(self._write_messages, outgoing)

    def submit(self, session_id: int | None, method: str, arguments: Sequence[object], inbox: Inbox) -> None:
        """Start a call. Its response will be put in `inbox`."""
        call_id = next(self._call_ids)
        message = json.dumps(["call", call_id, session_id, method, encode_value(arguments)])
        with self._lock:
            if self.is_closed:
                inbox.put(_CLOSED_RESPONSE)
            else:
                self._inbox_by_call_id[call_id] = inbox
                self._outbox.put(message)

    def call(self, session_id: int | None, method: str, *arguments: object) -> Serialisable:
        """Make a call, and wait for its result."""
        inbox: SimpleQueue[Serialisable] = SimpleQueue()
        self.submit(session_id, method, arguments, inbox)
        return inbox.get().get_result()

    def execute(self, call: IncomingCall, function: Callable[..., object]) -> None:
        """Call `function` with the arguments of `call`, and send back its result or exception."""
        try:
            value, error = encode_value(function(*decode_value(call.arguments))), None
        except BaseException as exception:  # including SystemExit, or the caller would wait indefinitely
            value, error = None, encode_value(exception)
        self._outbox.put(json.dumps(["response", call.call_id, value, error]))

    def read_messages(self, dispatch: Callable[[IncomingCall], object]) -> None:
        """Deliver responses, and pass calls to `dispatch`, until the other process closes its end."""
        try:
            with suppress(OSError, ValueError), self._incoming:  # a killed process can leave a partial line
                for line in self._incoming:
                    tag, call_id, *content = json.loads(line)
                    if tag == "call":
                        dispatch(IncomingCall(call_id, *content))
                    elif inbox := self._inbox_by_call_id.pop(call_id, None):
                        inbox.put(CallResponse(*content))
        finally:
            self.close()

    def close(self) -> None:
        """Close the outgoing pipe, and cancel the pending calls."""
        with self._lock:
            self.is_closed = True
            pending, self._inbox_by_call_id = self._inbox_by_call_id, {}
        self._outbox.put(None)
        for inbox in list(pending.values()):
            inbox.put(_CLOSED_RESPONSE)

    def _write_messages(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for message in iter(self._outbox.get, None):
                pipe.write(f"{message}\n".encode())
                pipe.flush()


def start_daemon_thread(target: Callable[..., object], *arguments: object) -> None:
    """Run `target` on a new thread that does not delay the exit of the process."""
    threading.Thread(target=target, args=arguments, name="terrasift-rpc", daemon=True).start()
