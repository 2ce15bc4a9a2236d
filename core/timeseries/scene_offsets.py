"""Determining each scene's offset in a Sentinel-2 series that spans the processing baseline that introduced it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..i18n import tr
from ..imagery.block_sampling import collect_valid_pixels, sample_blocks
from ..imagery.dates import SceneDate
from ..imagery.products.descriptions import (
    FIRST_OFFSET_DATE,
    SENTINEL_2,
    SENTINEL_2_OFFSET,
    SENTINEL_2_PRODUCT,
    find_baseline_offset,
)
from ..imagery.scene import Scene
from ..imagery.units import is_too_dark_for_offset
from ..pipeline.run import Run

MAX_STEP_ERROR = 0.045  # of reflectance, between the step in each band and the offset


def resolve_scene_offsets(
    scenes: Sequence[Scene], dates: Sequence[SceneDate | None], run: Run
) -> list[Scene]:
    """Return `scenes`, with `metadata.offset` set where one OFFSET cannot apply to the entire series.

    A scene with values under 0.1 has no offset. For any other, the baseline in its name determines the offset, or
    else its date, provided that all bands of the series step up by 0.1 on that date.
    """
    expected_offsets = {}
    for index, (scene, date) in enumerate(zip(scenes, dates)):
        metadata, offset = scene.metadata, find_baseline_offset(scene.name)
        if offset is None and date:
            offset = SENTINEL_2_OFFSET if str(date.day) >= FIRST_OFFSET_DATE else 0.0
        is_stored = metadata.sensor in (None, SENTINEL_2) and metadata.roles and not metadata.is_reflectance
        if is_stored and offset is not None:
            expected_offsets[index] = offset
    if len(set(expected_offsets.values())) < 2:
        return list(scenes)

    roles = sorted(set.intersection(*(set(scenes[index].metadata.roles) for index in expected_offsets)))
    offsets, levels = {}, {}
    for index, expected_offset in expected_offsets.items() if roles else ():
        bands = scenes[index].reader.with_bands([scenes[index].metadata.roles[role] for role in roles])
        pixels = collect_valid_pixels(sample_blocks(bands, run.local.without_progress.map))
        if pixels.size:
            pixels = pixels * (SENTINEL_2_PRODUCT.scale if np.median(pixels) > 100 else 1)
            offsets[index] = 0.0 if is_too_dark_for_offset(pixels) else expected_offset
            levels[index] = np.percentile(pixels, 25, axis=1)  # below most cloud
    if len(set(offsets.values())) < 2:
        return list(scenes)
    before, after = (
        np.median([levels[index] for index in offsets if offsets[index] == offset], axis=0)
        for offset in (0.0, SENTINEL_2_OFFSET)
    )
    has_step = (np.abs(after - before + SENTINEL_2_OFFSET) < MAX_STEP_ERROR).all()
    if not has_step:
        offsets = {
            index: offsets[index] for index in offsets if find_baseline_offset(scenes[index].name) is not None
        }
    if any(offsets.values()):
        run.feedback.note(
            tr(
                "The series spans Sentinel-2's processing baseline 04.00, so the offset is subtracted from "
                "{count} of its {total} scenes, whatever OFFSET is.",
                count=sum(map(bool, offsets.values())),
                total=len(scenes),
            )
        )
    return [
        replace(scene, metadata=replace(scene.metadata, offset=offsets.get(index, scene.metadata.offset)))
        for index, scene in enumerate(scenes)
    ]
