"""The named steps of workflows, which divide the progress bar."""

from __future__ import annotations

from enum import Enum

from ..i18n import tr


class Step(Enum):
    """A step of a workflow. Its value is a unique key and its weight."""

    OPEN = "open", 1
    SAMPLE = "sample", 1
    FIT = "fit", 3
    TRAIN = "train", 8
    LONG_TRAINING = "long training", 100
    MEASURE = "measure", 8
    MAP = "map", 12
    LONG_MAPPING = "long mapping", 50
    SIEVE = "sieve", 12
    TRACE = "trace", 12
    COMPARE = "compare", 8

    @property
    def weight(self) -> int:
        """The approximate duration, relative to the other steps."""
        return self.value[1]

    @property
    def label(self) -> str:
        """The translated text that is displayed while the step runs."""
        return {
            Step.OPEN: tr("Opening the imagery"),
            Step.SAMPLE: tr("Sampling pixels"),
            Step.FIT: tr("Fitting"),
            Step.TRAIN: tr("Training"),
            Step.LONG_TRAINING: tr("Training"),
            Step.MEASURE: tr("Measuring"),
            Step.MAP: tr("Mapping"),
            Step.LONG_MAPPING: tr("Mapping"),
            Step.SIEVE: tr("Merging small patches"),
            Step.TRACE: tr("Tracing patches"),
            Step.COMPARE: tr("Comparing"),
        }[self]
