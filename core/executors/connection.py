"""Selection of the executor for a SCHEDULER address."""

from __future__ import annotations

import re
from contextlib import AbstractContextManager

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from . import dask_executor, spark_executor
from .interface import Executor


def connect_executor(address: str, feedback: Feedback) -> AbstractContextManager[Executor]:
    """Return a context manager that connects to the Dask scheduler or Spark master at `address`."""
    if re.fullmatch(r"(spark|k8s)://\S+|yarn|local(-cluster)?(\[.+\])?", address):
        return spark_executor.connect_executor(address, feedback)
    if re.fullmatch(r"((tcp|tls|wss?)://)?[^\s/]+:\d+/?", address):
        return dask_executor.connect_executor(address.rstrip("/"), feedback)
    raise TerraSiftError(
        tr(
            'SCHEDULER is "{address}"; give an address such as tcp://host:8786 (Dask) or spark://host:7077.',
            address=address,
        )
    )
