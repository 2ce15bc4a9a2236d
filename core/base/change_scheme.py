"""The rule of a change map, in a form that the map and its accuracy points can store."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

CHANGE_SCHEME_TAG = "TERRASIFT_CHANGE"
MAX_SCHEME_CLASSES = 34  # the labelling dock has a key for each


@dataclass(frozen=True)
class ChangeScheme:
    """The change class that results from each pair of a class before and a class after.

    Attributes
    ----------
    class_names : sequence of str
        The classes of the two dates.
    change_names : sequence of str
        The classes of the change map, by code.
    codes : sequence of sequences of int
        The change code, by the index of the class before and then of the class after.
    """

    class_names: Sequence[str]
    change_names: Sequence[str]
    codes: Sequence[Sequence[int]]

    @classmethod
    def from_json(cls, text: object) -> ChangeScheme | None:
        """Parse the result of `to_json`. Return None for anything else, such as text that a shapefile truncated."""
        with suppress(TypeError, ValueError, LookupError):
            scheme = cls(**json.loads(str(text)))
            names = scheme.class_names
            if names and all(scheme.get_change_name(before, after) for before in names for after in names):
                return scheme
        return None

    def to_json(self) -> str:
        """Return the scheme as compact JSON."""
        return json.dumps(vars(self), separators=(",", ":"))

    def get_change_name(self, before: str, after: str) -> str:
        """Return the change class of a transition between two of `class_names`."""
        return self.change_names[self.codes[self.class_names.index(before)][self.class_names.index(after)]]
