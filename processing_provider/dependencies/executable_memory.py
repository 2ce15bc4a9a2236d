"""A test of whether a process may execute machine code that it generates, as numba's JIT compiler does.

macOS kills a signed program that tries, so the test runs in a forked child. As a script, this module prints
ALLOWED if the test passes.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import platform
import signal
import sys
import time
import warnings

ALLOWED = "compiled code may run"
_RETURN_INSTRUCTIONS = {"x86_64": b"\xc3", "arm64": b"\xc0\x03\x5f\xd6", "aarch64": b"\xc0\x03\x5f\xd6"}
_TIMEOUT_SECONDS = 10


def is_allowed() -> bool:
    """Return whether this process may execute generated code.

    A forked child inherits the code signature and the restrictions of this process; a spawned one may not.
    """
    if not hasattr(os, "fork"):  # Windows
        return True
    try:
        return _test_in_fork()
    except OSError:  # fork failed; only on macOS is a refusal fatal, so elsewhere assume success
        return sys.platform != "darwin"


def _test_in_fork() -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about threads; a deadlocked child is killed
        child_pid = os.fork()
    if not child_pid:
        try:
            for signal_number in (
                signal.SIGSEGV,
                signal.SIGBUS,
                signal.SIGILL,
                signal.SIGSYS,
                signal.SIGTRAP,
            ):
                signal.signal(signal_number, signal.SIG_DFL)  # QGIS would report a crash
            _run_machine_code()
            os._exit(0)
        finally:
            os._exit(1)
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (wait_result := os.waitpid(child_pid, os.WNOHANG))[0]:
        if time.monotonic() > deadline:
            os.kill(child_pid, signal.SIGKILL)
        time.sleep(0.002)
    return wait_result[1] == 0


def _run_machine_code() -> None:
    """Write a memory page, make it executable and call it, as LLVM does."""
    code = _RETURN_INSTRUCTIONS.get(platform.machine(), b"")
    page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    page.write(code)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    protection = mmap.PROT_READ | mmap.PROT_EXEC
    if ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE), protection):
        raise PermissionError
    if code:
        ctypes.CFUNCTYPE(None)(address)()


if __name__ == "__main__":
    print(ALLOWED if is_allowed() else "")
