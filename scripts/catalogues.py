"""Update, compile and check the gettext catalogues. scripts/translate runs this."""

from __future__ import annotations

import argparse
import ast
import io
import string
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from babel.messages import Catalog, mofile, pofile

ROOT = Path(__file__).resolve().parent.parent
SOURCE_DIRECTORIES = ("core", "processing_provider", "plugin")
MODEL_LOADER = "processing_provider/model.py"  # passes the messages of the models to tr()
MODEL_MESSAGE_QUERIES = (
    "Option[@name='model_name']",
    ".//Option[@name='ALG_DESC']",
    ".//Option[@name='description']",
    ".//Option[@name='options']/Option",
)


def iter_messages(root: Path) -> Iterator[tuple[str, str]]:
    """Yield each translatable message, with the path of its file relative to `root`."""
    for path in sorted(path for directory in SOURCE_DIRECTORIES for path in (root / directory).rglob("*.py")):
        name = path.relative_to(root).as_posix()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "lazy_tr"):
                if isinstance(node.args[0], ast.Constant):
                    yield node.args[0].value, name
                elif name != MODEL_LOADER:
                    sys.exit(f"{name}:{node.lineno}: tr() needs a literal text; pass values as keywords.")
    for path in sorted(root.glob("models/*.model3")):
        model = ElementTree.parse(path).getroot()
        for option in (option for query in MODEL_MESSAGE_QUERIES for option in model.findall(query)):
            yield option.attrib["value"], path.relative_to(root).as_posix()


def build_template(root: Path) -> Catalog:
    """Return a catalogue of all messages, without translations."""
    catalogue = Catalog()
    for text, name in iter_messages(root):
        catalogue.add(text, locations=[(name, 0)]).flags.clear()  # Babel flags "95 % of" as a %-format
    return catalogue


def read_catalogue(path: Path) -> Catalog:
    """Read a .po file."""
    with path.open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def write_catalogue(path: Path, catalogue: Catalog) -> None:
    """Write a .po file, and its compiled .mo file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, width=110, ignore_obsolete=True, include_lineno=False)
    with path.with_suffix(".mo").open("wb") as file:
        mofile.write_mo(file, catalogue)


def parse_fields(text: str) -> set[tuple[str | None, ...]] | None:
    """Return the name, format and conversion of each {field}, or None if the braces are unbalanced."""
    try:
        return {token[1:] for token in string.Formatter().parse(text) if token[1] is not None}
    except ValueError:
        return None


def iter_errors(path: Path, source: Catalog) -> Iterator[str]:
    """Yield a message for each missing, mismatched, obsolete or uncompiled translation."""
    catalogue = read_catalogue(path)
    for text in (message.id for message in source if message.id):
        entry = catalogue.get(text)
        if not entry or not entry.string or entry.fuzzy:
            yield f"not translated: {text!r}"
        elif parse_fields(entry.string) != parse_fields(text):
            yield f"its fields differ from the source's: {text!r}"
    yield from (f"no longer used: {entry.id!r}" for entry in catalogue if entry.id and entry.id not in source)
    compiled = path.with_suffix(".mo")
    stored = mofile.read_mo(io.BytesIO(compiled.read_bytes())) if compiled.exists() else Catalog()
    if _get_translations(stored) != _get_translations(catalogue):
        yield "its .mo file is out of date"


def _get_translations(catalogue: Catalog) -> dict[str, str]:
    return {entry.id: entry.string for entry in catalogue if entry.id and entry.string and not entry.fuzzy}


def main() -> None:
    """Update or check every catalogue, and exit with the errors, if any."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="report errors without writing any file")
    parser.add_argument(
        "--add", metavar="LOCALE", help="create a catalogue for a locale, such as fr or pt_BR"
    )
    parser.add_argument("--root", type=Path, default=ROOT, help="the plugin's directory")
    options = parser.parse_args()

    source = build_template(options.root)
    if (
        options.add
        and not (new_path := options.root / f"i18n/{options.add}/LC_MESSAGES/terrasift.po").exists()
    ):
        write_catalogue(
            new_path, Catalog(options.add, header_comment="# TerraSift", project="TerraSift", fuzzy=False)
        )
    errors = []
    for path in sorted(options.root.glob("i18n/*/LC_MESSAGES/terrasift.po")):
        if not options.check:
            catalogue = read_catalogue(path)
            catalogue.update(source, no_fuzzy_matching=True, update_creation_date=False)
            write_catalogue(path, catalogue)
        errors += [f"{path.relative_to(options.root)}: {error}" for error in iter_errors(path, source)]
    if errors:
        sys.exit("\n".join([*errors, "Run scripts/translate, fill in the .po files, and run it again."]))


if __name__ == "__main__":
    main()
