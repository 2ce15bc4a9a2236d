"""A run: the executor, the feedback and the staged outputs that the steps of a workflow share."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast, overload

from ..base.errors import FileAccessError, TerraSiftError
from ..base.feedback import Feedback
from ..base.packages import convert_import_errors
from ..base.parameters import ArgumentTypeError, Specification
from ..base.redaction import redact_secrets
from ..executors.connection import connect_executor
from ..executors.interface import Executor, Item, Result
from ..executors.threads import ThreadExecutor
from ..i18n import tr
from ..imagery.reader import Reader
from ..numerics.jit import log_compilation
from ..raster.source import RUN_CACHES, PathLike
from .argument_paths import register_argument_paths
from .commands import format_argument, format_call
from .output_files import RASTER_SUFFIXES
from .staging import Staging, make_temporary_path
from .steps import Step

if TYPE_CHECKING:
    from ..imagery.class_map import ClassMap
    from ..imagery.scene import Scene
    from ..report.page import Section

Workflow = TypeVar("Workflow", bound=Callable[..., object])


@dataclass(frozen=True)
class RunLog:
    """The record of a run that its report repeats.

    Attributes
    ----------
    warnings, notes : dict of str to None
        The distinct messages, in order of first occurrence. Notes are decisions about the inputs.
    sources : list of Scene or ClassMap
        The input rasters.
    affected_fractions : dict of str to float
        The fraction of the map that a warning affects, if it does not concern the entire result.
    """

    warnings: dict[str, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    sources: list[Scene | ClassMap] = field(default_factory=list)
    affected_fractions: dict[str, float] = field(default_factory=dict)

    def wrap_feedback(self, feedback: Feedback) -> Feedback:
        """Return feedback that redacts secrets, records warnings and notes, and forwards each only once."""
        return replace(
            feedback,
            info=lambda text: feedback.info(redact_secrets(text)),
            warn=functools.partial(_record_message, self.warnings, feedback.warn),
            on_note=functools.partial(_record_message, self.notes, feedback.note),
            on_affected_area=lambda text, fraction: self.affected_fractions.update(
                {redact_secrets(text): fraction}
            ),
        )


def _record_message(messages: dict[str, None], forward: Callable[[str], object], text: str) -> None:
    text = redact_secrets(text)
    if text not in messages:
        forward(text)
    messages[text] = None


@dataclass(frozen=True)
class _RunResources:
    log: RunLog
    staging: Staging
    local_executor: ThreadExecutor
    executor: Executor


@dataclass(frozen=True)
class Run:
    """The execution options of a workflow. None of them affects its result.

    Parameters
    ----------
    feedback : Feedback
        Callbacks for messages, progress and cancellation.
    scheduler : str, optional
        The address of a Dask scheduler, or the URL of a Spark master. By default, local threads are used.
    threads : int, optional
        The number of local threads. By default, TERRASIFT_THREADS or a number that suits the CPU.
    tile_size : int, optional
        The edge length of a tile in pixels: a power of two, at least 16.
    settings : mapping, optional
        The parameter values that the report lists. By default, the workflow's arguments.
    command : str, optional
        The command that reproduces the run, for the report. By default, the Python call.
    on_report : callable, optional
        Receives the sections of each report that the run writes, except the settings.
    title, author, organisation : str, optional
        The heading of each report that the run writes. With a `title`, the default one becomes a subtitle.
    """

    feedback: Feedback = field(default_factory=Feedback)
    scheduler: str | None = None
    threads: int | None = None
    tile_size: int | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    command: str = ""
    on_report: Callable[[Sequence[Section]], object] = lambda sections: None
    title: str = ""
    author: str = ""
    organisation: str = ""
    _resources: _RunResources | None = None

    def __post_init__(self) -> None:
        size = self.tile_size
        if size is not None and not (isinstance(size, Integral) and size >= 16 and size & (size - 1) == 0):
            raise TerraSiftError(
                tr("tile_size={value} is invalid; expected a power of two, at least 16.", value=repr(size))
            )

    @contextmanager
    def started(self) -> Iterator[Run]:
        """Acquire the run's resources, and yield the started run.

        Blocks may be nested. The outputs are committed when the outermost one exits without an error.
        """
        if self._resources:
            with convert_import_errors():
                yield self
            return
        try:
            with convert_import_errors(), ExitStack() as stack:
                stack.enter_context(RUN_CACHES)
                stack.enter_context(log_compilation(self.feedback))
                staging = stack.enter_context(Staging())
                local_executor = stack.enter_context(ThreadExecutor(self.threads))
                executor: Executor = local_executor
                if self.scheduler:
                    executor = stack.enter_context(connect_executor(self.scheduler, self.feedback))
                resources = _RunResources(RunLog(), staging, local_executor, executor)
                yield replace(self, feedback=resources.log.wrap_feedback(self.feedback), _resources=resources)
                if not staging.is_prepared:  # otherwise database tables may have been committed too
                    self.feedback.check_cancelled()
        except OSError as error:
            raise FileAccessError(error) from error

    def part(self, start: float, end: float) -> Run:
        """Return this run, with its progress mapped to the range from `start` to `end`, within [0, 1]."""
        return replace(self, feedback=self.feedback.with_progress_range(start, end))

    def steps(self, *steps: Step | None) -> list[Run]:
        """Return one run for each step, with a progress range proportional to the step's weight.

        None stands for a step that is skipped.
        """
        bounds = [0, *accumulate(step.weight if step else 0 for step in steps)]
        runs = []
        for step, start, end in zip(steps, bounds, bounds[1:]):
            feedback = self.feedback.with_progress_range(start / bounds[-1], end / bounds[-1])
            runs.append(replace(self, feedback=replace(feedback, step_name=step.label if step else "")))
        return runs

    def split(self, count: int) -> list[Run]:
        """Return `count` runs that divide this run's progress range equally."""
        return [
            replace(self, feedback=self.feedback.with_progress_step(index, count)) for index in range(count)
        ]

    @property
    def without_progress(self) -> Run:
        """This run, without progress reports."""
        return replace(self, feedback=replace(self.feedback, on_progress=lambda fraction: None))

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], item_bytes: int = 0
    ) -> Iterator[Result]:
        """Apply `task` to the items in parallel, and yield the results in order.

        The task must be picklable, and must open only the user's files; use `local` for any other.
        `item_bytes` is the memory that one item needs, which limits how many are processed at once.
        """
        return self._get_resources().executor.map(task, items, self.feedback, item_bytes)

    @property
    def local(self) -> Run:
        """This run on local threads, for tasks that use scratch files or arrays in memory."""
        resources = self._get_resources()
        return replace(self, scheduler=None, _resources=replace(resources, executor=resources.local_executor))

    def select_executor(self, *readers: Reader) -> Run:
        """Return this run, or its `local` variant if a cluster's workers cannot access all of the readers."""
        return self.local if any(reader.storage.is_local for reader in readers) else self

    @property
    def log(self) -> RunLog:
        """The warnings, notes and inputs so far."""
        return self._get_resources().log

    @property
    def staging(self) -> Staging:
        """The staging area, which provides every path that the run writes."""
        return self._get_resources().staging

    def stage_raster(self, output: PathLike | None) -> Path:
        """Return the staged path of a raster output. If it is None, the raster is a temporary file."""
        output = make_temporary_path("map.tif") if output is None else output
        if Path(output).suffix.lower() not in RASTER_SUFFIXES:
            raise TerraSiftError(tr("Rasters are written as GeoTIFF; end {path} with .tif.", path=output))
        return self.staging.stage(output)

    def _get_resources(self) -> _RunResources:
        if self._resources is None:
            raise RuntimeError("the run has not been started; use `with run.started() as run`")
        return self._resources


LOCAL = Run()


@overload
def workflow(target: Specification) -> Callable[[Workflow], Workflow]: ...
@overload
def workflow(target: Workflow) -> Workflow: ...
def workflow(target: Specification | Workflow) -> Workflow | Callable[[Workflow], Workflow]:
    """Decorate a function so that its `run` is started, and its other arguments are recorded for the report.

    `@workflow(specification)` also validates the arguments. A bare `@workflow` passes them on unchanged.
    """
    if isinstance(target, Specification):
        return functools.partial(_wrap_workflow, specification=target)
    return _wrap_workflow(target, Specification(None))


def _wrap_workflow(function: Workflow, specification: Specification) -> Workflow:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call_in_run(*args: object, run: Run = LOCAL, **kwargs: object) -> object:
        if not isinstance(run, Run):
            raise ArgumentTypeError.from_value("run", run, "Run")
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        call.arguments.pop("run", None)
        arguments = specification.validate(call.arguments)
        settings = run.settings or {name: format_argument(value) for name, value in arguments.items()}
        command = run.command or format_call(function, arguments)
        with replace(run, settings=settings, command=command).started() as started_run:
            register_argument_paths(arguments, specification, started_run.staging)
            return function(**arguments, run=started_run)

    return cast(Workflow, call_in_run)
