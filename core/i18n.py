"""Translation of every text that a user reads."""

from __future__ import annotations

import gettext
import re
from functools import cache
from pathlib import Path

CATALOGUE_DIRECTORY = Path(__file__).parent.parent / "i18n"

_catalogue = gettext.NullTranslations()


def set_language(locale: str) -> None:
    """Select the language of a locale such as `es` or `zh_CN`, or English if it has no catalogue."""
    global _catalogue
    _catalogue = gettext.translation("terrasift", CATALOGUE_DIRECTORY, [locale], fallback=True)


def get_language() -> str:
    """Return the current language, as an HTML language tag."""
    return _catalogue.info().get("language", "en").replace("_", "-")


def list_translations(name: str) -> set[str]:
    """Return `name` and, if TerraSift generates it, as with "Cluster 3", its translation in every language."""
    number = "".join(re.findall(r"\d+$", name))
    pattern = name.removesuffix(number) + "{number}" if number else name
    translations = _index_translations().get(pattern.casefold(), ())
    return {name, *(translation.replace("{number}", number) for translation in translations)}


@cache
def _index_translations() -> dict[str, set[str]]:
    """Map each case-folded text, in any language, to all translations of that text."""
    by_text: dict[str, set[str]] = {}
    for path in CATALOGUE_DIRECTORY.glob("*/*/terrasift.mo"):
        catalogue = gettext.translation("terrasift", CATALOGUE_DIRECTORY, [path.parent.parent.name])
        for text, translated in vars(catalogue)["_catalog"].items():  # gettext has no public listing
            by_text.setdefault(text, {text}).add(translated)
    translations: dict[str, set[str]] = {}
    for equivalents in by_text.values():
        for translation in equivalents:
            translations.setdefault(translation.casefold(), set()).update(equivalents)
    return translations


def tr(text: str, /, **values: object) -> str:
    """Translate a literal text, and fill its `{fields}`."""
    return str(LazyText(text, values))


def lazy_tr(text: str, /, **values: object) -> LazyText:
    """Mark a literal text for translation at each use, for constants that are defined before the language is set."""
    return LazyText(text, values)


class LazyText:
    """A text that `str()` translates into the current language."""

    def __init__(self, text: str, values: dict[str, object]) -> None:
        self._text = text
        self._values = values

    def __str__(self) -> str:
        translated = _catalogue.gettext(self._text)
        return translated.format(**self._values) if self._values else translated
