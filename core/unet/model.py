"""The U-Net's model file: an ONNX graph whose metadata contains everything that is needed to apply it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..base.errors import TerraSiftError
from ..base.limits import MAX_MODEL_BYTES, check_limit
from ..i18n import tr
from ..legend import Legend
from ..raster.source import PathLike
from .method.inference import UnetSession
from .method.settings import STRIDE

if TYPE_CHECKING:
    import onnx

FORMAT_VERSION = 1
VALID_HALOS = range(STRIDE, 257, STRIDE)
DIGEST_LENGTH = 64


@dataclass(frozen=True)
class UnetMetadata:
    """The classes of a model, and the imagery on which it was trained.

    Attributes
    ----------
    legend : Legend
        The classes, in the order of the output channels.
    band_names : tuple of str
        The bands, in the order of the input channels.
    ranges : (band_count, 2) array
        The 1st and 99th percentile of each band in the training data.
    pixel_metres : float or None
        The pixel size of the training data; None if it is unknown.
    """

    legend: Legend
    band_names: tuple[str, ...]
    ranges: np.ndarray
    pixel_metres: float | None


@dataclass(frozen=True)
class UnetModel:
    """A validated model file: its bytes, its metadata and an inference session."""

    content: bytes
    metadata: UnetMetadata
    session: UnetSession


def serialise_model(model: onnx.ModelProto, metadata: UnetMetadata) -> bytes:
    """Add the metadata and a checksum to an ONNX model, and return the content of the model file."""
    entries = {
        "format_version": FORMAT_VERSION,
        "legend": metadata.legend.to_dict(),
        "band_names": metadata.band_names,
        "training_ranges": metadata.ranges.tolist(),
        "pixel_metres": metadata.pixel_metres,
    }
    for key, value in entries.items():
        model.metadata_props.add(key=key, value=json.dumps(value))
    # A corrupt weight would silently give a wrong map. The last entry's value is the end of the file, so the
    # placeholder can be replaced with the digest of all preceding bytes.
    model.metadata_props.add(key="sha256", value="0" * DIGEST_LENGTH)
    body = model.SerializeToString()[:-DIGEST_LENGTH]
    return body + _compute_digest(body)


def read_unet_model(path: PathLike, threads: int | None = None) -> UnetModel:
    """Load a model file for inference on `threads` threads, and validate its version, checksum and metadata."""
    path = Path(path)
    if not path.is_file():
        raise TerraSiftError(tr("There is no model file {path}; check the path.", path=path))
    check_limit(
        path.stat().st_size, MAX_MODEL_BYTES, tr("bytes of model"), tr("choose a model from trainunet")
    )
    content = path.read_bytes()
    invalid_model_error = TerraSiftError(
        tr(
            'MODEL="{name}" is damaged or is not a model from trainunet; copy it again, or retrain.',
            name=path.name,
        )
    )
    try:
        session = UnetSession(content, threads)
        version = int(session.metadata["format_version"])
    except Exception as error:  # onnxruntime's exceptions have no narrower common base class
        raise invalid_model_error from error
    if version > FORMAT_VERSION:
        raise TerraSiftError(tr("{name} was made by a newer TerraSift; update the plugin.", name=path.name))
    if _compute_digest(content[:-DIGEST_LENGTH]) != content[-DIGEST_LENGTH:]:
        raise invalid_model_error
    try:
        return UnetModel(content, _parse_metadata(session), session)
    except (KeyError, TypeError, ValueError) as error:
        raise invalid_model_error from error


def _parse_metadata(session: UnetSession) -> UnetMetadata:
    entries = session.metadata
    legend = Legend.from_dict(json.loads(entries["legend"]))
    band_names = tuple(map(str, json.loads(entries["band_names"])))
    if (len(legend.classes), len(band_names)) != (session.class_count, session.band_count):
        raise ValueError("legend or band_names does not match the number of channels in the graph")
    if session.halo not in VALID_HALOS:
        raise ValueError(f"halo={session.halo} is not in {VALID_HALOS}")
    ranges = np.array(json.loads(entries["training_ranges"]), float).reshape(len(band_names), 2)
    pixel_metres = json.loads(entries["pixel_metres"])
    return UnetMetadata(legend, band_names, ranges, float(pixel_metres) if pixel_metres else None)


def _compute_digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()
