"""The new legend of a relabelled map, and the new code of each old class."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..base.colours import choose_class_colours, choose_unused_colour
from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..base.limits import MAX_CLASSES, check_limit
from ..i18n import tr
from ..legend import MAX_CODE, Legend, MapClass, make_label_key, parse_integer
from ..raster.class_histogram import Areas

NO_DATA_NAMES = ("nodata", "no data", "null")


@dataclass(frozen=True)
class Recoding:
    """A mapping from the `old` legend to the `new` one. An old code that is not in `new_codes` becomes nodata."""

    old: Legend
    new: Legend
    new_codes: Mapping[int, int]

    @classmethod
    def from_names(
        cls, areas: Areas, names: Mapping[int, str], preferred_codes: Mapping[str, int], feedback: Feedback
    ) -> Recoding:
        """Rename classes, and merge those whose resulting names are equal.

        A merged class has the lowest code of its members and the colour of the largest. It is desert if at least
        half of its area was.

        Parameters
        ----------
        areas : Areas
            The old classes and their areas.
        names : mapping
            New names by old code. A name that is an integer is also the new code, and one in NO_DATA_NAMES drops
            the class.
        preferred_codes : mapping
            Codes to use for other names if possible, keyed by `make_label_key(name)`.
        """
        old, weights = areas.legend, areas.histogram.weights
        members_by_key: dict[str, list[MapClass]] = defaultdict(list)
        for entry in old.classes:
            if entry.code not in names or make_label_key(names[entry.code]) not in NO_DATA_NAMES:
                members_by_key[make_label_key(names.get(entry.code, entry.name))].append(entry)
        if not members_by_key:
            raise TerraSiftError(tr("Every class would become nodata; keep at least one."))

        codes = _assign_codes(members_by_key, preferred_codes)
        classes, severities = [], {}
        for key, members in members_by_key.items():
            name = next((names[entry.code] for entry in members if entry.code in names), members[0].name)
            largest = max(members, key=lambda entry: weights[entry.code])
            classes.append(MapClass(codes[key], name, largest.colour))
            desert_codes = [entry.code for entry in members if entry.code in old.desert]
            desert_weight = sum(weights[code] for code in desert_codes)
            if desert_codes and 2 * desert_weight >= sum(weights[entry.code] for entry in members):
                severities[codes[key]] = max(map(old.desert.index, desert_codes))
            if 0 < len(desert_codes) < len(members):
                feedback.warn(
                    tr(
                        '"{name}" merges desert and non-desert classes, and is counted as whichever has the larger '
                        "area; set DESERT_CLASSES to override this.",
                        name=classes[-1].name,
                    )
                )
        new = Legend(_sort_by_code(classes), tuple(sorted(severities, key=severities.__getitem__)))
        new_codes = {entry.code: codes[key] for key, members in members_by_key.items() for entry in members}
        return cls(old, new, new_codes)

    def find_code(self, label: object) -> int | None:
        """Return the new code for a new name, a new code or, failing those, an old name; None if there is none."""
        key = make_label_key(label)
        codes_by_old_label = {
            name: self.new_codes.get(code) for name, code in self.old.get_codes_by_label().items()
        }
        fallback = codes_by_old_label.get(key) if parse_integer(key) is None else None
        return self.new.get_codes_by_label().get(key, fallback)

    def with_added_classes(self, labels: Iterable[object], feedback: Feedback) -> Recoding:
        """Return a copy with a new class for each label that `find_code` does not resolve."""
        unique_labels = {make_label_key(label): label for label in labels}
        check_limit(
            len(unique_labels) + len(self.new.classes),
            MAX_CLASSES,
            tr("classes"),
            tr("check the class field"),
        )
        added_names = Legend.from_labels(
            label for label in unique_labels.values() if self.find_code(label) is None
        ).names
        if not added_names:
            return self
        feedback.warn(
            tr(
                "The corrections add classes that the map did not have: {names}.",
                names=", ".join(added_names[:30]),
            )
        )
        return self.with_empty_classes(added_names)

    def with_empty_classes(self, names: Sequence[str]) -> Recoding:
        """Return a copy with a new class for each of `names`, to which no old class is recoded."""
        classes = list(self.new.classes)
        for name, default_colour in zip(names, choose_class_colours(names)):
            existing = Legend(tuple(classes))
            code = _find_unused_code([parse_integer(name), max(existing.codes) + 1], existing.codes)
            classes.append(MapClass(code, name, choose_unused_colour(default_colour, existing.colours)))
        return replace(self, new=replace(self.new, classes=_sort_by_code(classes)))

    def with_colours(self, colours: Mapping[object, str]) -> Recoding:
        """Return a copy in which the new classes that are named in `colours` have those colours."""
        colours_by_key = {make_label_key(label): colour for label, colour in colours.items()}
        classes = tuple(
            replace(entry, colour=colours_by_key.get(make_label_key(entry.name), entry.colour))
            for entry in self.new.classes
        )
        return replace(self, new=replace(self.new, classes=classes))


def _sort_by_code(classes: Iterable[MapClass]) -> tuple[MapClass, ...]:
    return tuple(sorted(classes, key=lambda entry: entry.code))


def _assign_codes(
    members_by_key: Mapping[str, Sequence[MapClass]], preferred_codes: Mapping[str, int]
) -> dict[str, int]:
    """Assign a distinct code to each key. Integer names have priority, and then names with a preferred code."""
    codes: dict[str, int] = {}
    for key in sorted(
        members_by_key, key=lambda key: (parse_integer(key) is None, key not in preferred_codes)
    ):
        candidates = [
            parse_integer(key),
            preferred_codes.get(key),
            *(entry.code for entry in members_by_key[key]),
        ]
        codes[key] = _find_unused_code(candidates, codes.values())
    return codes


def _find_unused_code(candidates: Sequence[int | None], used_codes: Iterable[int]) -> int:
    """Return the first unused candidate in [0, MAX_CODE], or else the lowest unused positive code."""
    used = set(used_codes)
    valid_candidates = (code for code in candidates if code is not None and 0 <= code <= MAX_CODE)
    return next(code for code in itertools.chain(valid_candidates, itertools.count(1)) if code not in used)
