"""Decorators that compile kernels with numba.

Kernels are serial and release the GIL. Threads come from the executor, because numba's parallel loops can
abort a process that calls them from two threads. A kernel may call only kernels of its own file, because
numba's cache does not detect changes in another.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar, cast

import numba
from numba.core import event

from ..base.feedback import Feedback
from ..i18n import tr

Function = TypeVar("Function", bound=Callable[..., object])


def _enable_vectorisation() -> None:
    """Disable numba 0.56's early loop passes, which prevent Debian 12's LLVM 14 from vectorising."""
    from llvmlite.binding import llvm_version_info
    from numba.core.registry import cpu_target

    if llvm_version_info[0] > 11:
        codegen = cpu_target.target_context.codegen()
        codegen._mpm_cheap = codegen._module_pass_manager(loop_vectorize=False, slp_vectorize=False, opt=0)


if numba.__version__.startswith("0.56."):
    _enable_vectorisation()


def compile_kernel(function: Function) -> Function:
    """Compile without `reassoc`, so that a pixel's result does not depend on its position in the array."""
    return _compile(function, fastmath={"contract"})


def compile_reduction_kernel(function: Function) -> Function:
    """Compile with `reassoc`, so that LLVM can vectorise reductions.

    The rounding of a sum then depends on its length, so call the kernel on blocks of a fixed size.
    """
    return _compile(function, fastmath={"contract", "reassoc", "nsz"})


def _compile(function: Function, fastmath: set[str]) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # no cache directory is writable
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


class _CompilationListener(event.Listener):
    """Logs the first compilation."""

    def __init__(self, feedback: Feedback) -> None:
        self._feedback = feedback
        self._has_logged = False

    def on_start(self, _: object) -> None:
        if not self._has_logged:
            self._has_logged = True
            self._feedback.info(tr("Compiling for this computer. It takes a few seconds, once."))

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def log_compilation(feedback: Feedback) -> Iterator[None]:
    """Log one message if any kernel is compiled within the block."""
    with event.install_listener("numba:compile", _CompilationListener(feedback)):
        yield
