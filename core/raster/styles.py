"""Style sidecars: QML for QGIS, and category names for other GDAL programs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import (  # nosec B405  # expat expands no external entity
    Element,
    ElementTree,
    ParseError,
    SubElement,
    fromstring,
)

from ..base.checksums import compute_checksum
from ..legend import Legend


@dataclass(frozen=True)
class ColourRamp:
    """A style for a raster's first band: `colours` evenly spaced from `minimum` to `maximum`."""

    minimum: float
    maximum: float
    colours: tuple[str, ...]


@dataclass(frozen=True)
class TrueColourStyle:
    """An RGB style: three band numbers, each stretched from 0 to `maximum`."""

    red: int
    green: int
    blue: int
    maximum: float


TRUE_COLOUR_STYLE = TrueColourStyle(3, 2, 1, 0.35)  # for reflectance that starts with blue, green and red
BACKSCATTER_RAMP = ColourRamp(
    0, 0.12, ("#000000", "#808080", "#b4b4b4", "#dddddd", "#ffffff")
)  # linear power
CONFIDENCE_RAMP = ColourRamp(0, 1, ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"))
_CHECKSUM_DOMAIN = "TERRASIFT"  # GDAL keeps metadata, unlike comments, when it adds statistics to an .aux.xml
_LEGACY_AUXILIARY_PREFIX = b'<PAMDataset><PAMRasterBand band="1"><CategoryNames>'  # GDAL would indent it


def write_class_style(raster: Path, legend: Legend) -> None:
    """Write a paletted .qml style, and an .aux.xml file of class names, next to a class map."""
    root, renderer = _create_style("paletted")
    palette = SubElement(renderer, "colorPalette")
    for entry in legend.classes:
        SubElement(
            palette, "paletteEntry", value=str(entry.code), label=entry.name, color=entry.colour, alpha="255"
        )
    _write_xml(root, raster.with_suffix(".qml"))

    dataset = Element("PAMDataset")
    add_category_names(SubElement(dataset, "PAMRasterBand", band="1"), legend)
    checksum = SubElement(
        SubElement(dataset, "Metadata", domain=_CHECKSUM_DOMAIN), "MDI", key="NAMES_CHECKSUM"
    )
    checksum.text = _compute_names_checksum(category.text or "" for category in dataset.iter("Category"))
    _write_xml(dataset, raster.with_name(raster.name + ".aux.xml"))


def add_category_names(band: Element, legend: Legend) -> None:
    """Add the class names, indexed by code, to a band element of a VRT or an .aux.xml file."""
    categories, names_by_code = SubElement(band, "CategoryNames"), dict(zip(legend.codes, legend.names))
    for code in range(max(names_by_code) + 1):
        SubElement(categories, "Category").text = names_by_code.get(code)


def write_ramp_style(raster: Path, ramp: ColourRamp) -> None:
    """Write a single-band pseudocolour .qml style next to a raster."""
    root, renderer = _create_style("singlebandpseudocolor")
    renderer.attrib.update(classificationMin=str(ramp.minimum), classificationMax=str(ramp.maximum))
    shader = SubElement(
        SubElement(renderer, "rastershader"),
        "colorrampshader",
        colorRampType="INTERPOLATED",
        minimumValue=str(ramp.minimum),
        maximumValue=str(ramp.maximum),
    )
    for index, colour in enumerate(ramp.colours):
        value = f"{ramp.minimum + (ramp.maximum - ramp.minimum) * index / (len(ramp.colours) - 1):g}"
        SubElement(shader, "item", value=value, label=value, color=colour, alpha="255")
    _write_xml(root, raster.with_suffix(".qml"))


def write_true_colour_style(raster: Path, style: TrueColourStyle) -> None:
    """Write a multiband colour .qml style next to a raster."""
    root, renderer = _create_style("multibandcolor")
    stretch = {"minValue": 0, "maxValue": style.maximum, "algorithm": "StretchToMinimumMaximum"}
    for channel, band_number in (("red", style.red), ("green", style.green), ("blue", style.blue)):
        renderer.set(f"{channel}Band", str(band_number))
        enhancement = SubElement(renderer, f"{channel}ContrastEnhancement")
        for name, value in stretch.items():
            SubElement(enhancement, name).text = str(value)
    _write_xml(root, raster.with_suffix(".qml"))


def is_generated_auxiliary_file(path: Path, legend: Legend | None, band_names: Sequence[str] | None) -> bool:
    """Return whether an .aux.xml file has nothing but TerraSift's class names and GDAL's cached statistics.

    Parameters
    ----------
    legend : Legend or None
        That in the raster's tags. It identifies the class names of releases that wrote no checksum.
    band_names : sequence of str, or None
        The raster's band descriptions, which GDAL copies into the file; None if there is no raster.
    """
    content = path.read_bytes()
    try:
        root = fromstring(content)  # nosec B314
    except ParseError:
        return False
    names = [category.text or "" for category in root.iter("Category")]
    if checksum := root.findtext(f"Metadata[@domain='{_CHECKSUM_DOMAIN}']/MDI"):
        has_generated_names = checksum == _compute_names_checksum(names)
    elif legend:
        has_generated_names = set(names) <= {"", *legend.names}
    else:
        has_generated_names = not names or content.startswith(_LEGACY_AUXILIARY_PREFIX)
    elements = [element for element in root if element.tag != "PAMRasterBand"] + root.findall(
        "PAMRasterBand/*"
    )
    return has_generated_names and all(
        element.tag in ("CategoryNames", "Histograms")
        or (element.tag == "Description" and (band_names is None or element.text in band_names))
        or element.get("domain") == _CHECKSUM_DOMAIN
        or (
            element.tag == "Metadata"
            and all(item.get("key", "").startswith("STATISTICS_") for item in element)
        )
        for element in elements
    )


def _compute_names_checksum(names: Iterable[str]) -> str:
    return compute_checksum("\n".join(names).encode())


def _create_style(renderer_type: str) -> tuple[Element, Element]:
    """Return the root and the renderer element of a new style."""
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    pipe = SubElement(root, "pipe")
    return root, SubElement(pipe, "rasterrenderer", type=renderer_type, band="1", opacity="1")


def _write_xml(root: Element, path: Path) -> None:
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=False)
