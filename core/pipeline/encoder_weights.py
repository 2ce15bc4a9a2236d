"""Loading of a pretrained encoder's weights, from a local path or from the Hugging Face hub."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..base.packages import require_packages
from ..i18n import tr

WEIGHTS_FILE = "model.safetensors"


def read_encoder_weights(name_or_directory: str, feedback: Feedback) -> dict[str, np.ndarray]:
    """Return the state dictionary of a pretrained encoder.

    Parameters
    ----------
    name_or_directory : str
        A safetensors file, or a directory that contains model.safetensors. A path that does not exist is treated as
        a model id on the Hugging Face hub, whose client caches the download.
    feedback : Feedback
        Receives a message before a download.
    """
    path = Path(name_or_directory)
    require_packages("safetensors", *([] if path.exists() else ["huggingface_hub"]))
    from safetensors.numpy import load_file

    try:
        if not path.exists():
            path = _fetch_weights(name_or_directory, feedback)
        return load_file(path / WEIGHTS_FILE if path.is_dir() else path)
    except Exception as error:  # the hub, its HTTP client and safetensors have no narrower common base class
        raise TerraSiftError(
            tr(
                'ENCODER="{name}" could not be read ({reason}); expected a model id that can be downloaded from '
                "the Hugging Face hub, or a directory that contains a valid {file}.",
                name=name_or_directory,
                reason=type(error).__name__,
                file=WEIGHTS_FILE,
            )
        ) from error


def _fetch_weights(model_id: str, feedback: Feedback) -> Path:
    """Return the cached weights file, and contact the hub only if there is none."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached_path := try_to_load_from_cache(model_id, WEIGHTS_FILE), str):
        return Path(cached_path)
    feedback.info(tr("Fetching {name} from the Hugging Face hub.", name=model_id))
    # The user names the repository, so no revision can be pinned; safetensors contains no code.
    return Path(hf_hub_download(model_id, WEIGHTS_FILE))  # nosec B615
