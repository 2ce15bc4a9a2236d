"""Loading rejects model files that are malformed or too new."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pytest
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.desertification.classifier.model import ClassifierModel

VERSION_1_TEXT = (Path(__file__).parents[3] / "released/classifier_v1.json").read_text()
INVALID_VALUES = [None, "", "x", -1, 1e400, 10**400, True, [], {}, [[]], [None], {"code": 1}, 0.5, "\ud800"]


def replace_random_value(value, rng):
    """Replace one randomly selected node of a JSON document by an invalid value."""
    if isinstance(value, (dict, list)) and value and rng.random() < 0.8:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = replace_random_value(value[key], rng)
        return value
    return copy.deepcopy(rng.choice(INVALID_VALUES))


def test_load_rejects_newer_format(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps({**json.loads(VERSION_1_TEXT), "format_version": 3}))
    with pytest.raises(TerraSiftError, match="newer TerraSift"):
        ClassifierModel.load(path)


def test_load_rejects_corrupt_file_or_returns_usable_model(tmp_path):
    rng, path = random.Random(0), tmp_path / "model.json"
    truncated = [VERSION_1_TEXT[: rng.randrange(len(VERSION_1_TEXT))] for _ in range(50)]
    mutated = [json.dumps(replace_random_value(json.loads(VERSION_1_TEXT), rng)) for _ in range(600)]
    rejected_count = 0
    for content in ["", "[" * 100_000, *truncated, *mutated]:
        path.write_text(content)
        try:
            model = ClassifierModel.load(path)
        except TerraSiftError:
            rejected_count += 1
        else:
            codes = model.get_class_codes(model.network.predict_labels(np.ones((4, 9), np.float32)))
            assert set(codes) <= set(model.legend.codes)
            json.dumps([model.band_names, model.legend.to_dict()], ensure_ascii=False).encode()
    assert rejected_count > 400
