"""A request handler for tests of the RPC layer. The subprocess imports it."""

import itertools
import os
import pkgutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HANDLER_NAME = "support.rpc_handler:ScriptedHandler"
_barrier = threading.Barrier(4)


class ScriptedHandler:
    """Executes `(name, *arguments)`, where `name` is one of its methods or "module:function"."""

    def __init__(self, feedback):
        self._feedback = feedback
        self._owned_path = None

    def send(self, request):
        """Call the function that the request names, and return its result."""
        name, *arguments = request
        return (pkgutil.resolve_name(name) if ":" in name else getattr(self, name))(*arguments)

    def close(self):
        """Delete the file of `create_owned_file`."""
        if self._owned_path:
            self._owned_path.unlink()

    def create_owned_file(self, path):
        """Create a file that exists until the session is closed."""
        self._owned_path = Path(path)
        self._owned_path.touch()

    def raise_error(self, class_name, *arguments):
        """Raise an exception of the class "module:name"."""
        raise pkgutil.resolve_name(class_name)(*arguments)

    def report_feedback(self):
        """Use each kind of feedback once."""
        self._feedback.info("message")
        self._feedback.warn("warning")
        self._feedback.on_step("step")
        self._feedback.set_progress(0.5)

    def log_from_worker_after_barrier(self):
        """Wait until four sessions have made this request, and then log from another thread."""
        _barrier.wait(30)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self._feedback.info, "message").result()

    def run_until_cancelled(self):
        """Poll for cancellation."""
        while True:
            self._feedback.check_cancelled()

    def hold_gil(self):
        """Log a message, and then block every thread of the process indefinitely."""
        self._feedback.info("blocking")
        sum(itertools.repeat(0))

    def exit_with_message(self, message):
        """Write to stderr, and exit at once with code 3."""
        os.write(2, message)
        os._exit(3)
