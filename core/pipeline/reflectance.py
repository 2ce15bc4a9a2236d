"""Converting a scene to reflectance, in the bands whose spectral roles are known."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..base.errors import TerraSiftError
from ..base.feedback import SILENT
from ..base.limits import check_choice
from ..i18n import tr
from ..imagery.band_roles import SENTINEL_2
from ..imagery.block_sampling import collect_valid_pixels, sample_blocks
from ..imagery.scene import Scene
from ..imagery.units import infer_reflectance_scaling
from ..numerics.spectral_indices import ROLES
from .clouds import (
    PROBE_COUNT,
    REMOTE_PROBE_COUNT,
    apply_cloud_mask,
    detect_cloud_mask,
    estimate_cloud_fractions,
)
from .run import Run

OVERCAST_FRACTION = 0.9


@dataclass(frozen=True)
class ReflectanceScene:
    """A scene of reflectance that has one band for each of `roles`, in that order."""

    scene: Scene
    roles: tuple[str, ...]

    @classmethod
    def from_scene(
        cls,
        scene: Scene,
        role_bands: Mapping[str, int | str],
        scale: float | None,
        offset: float | None,
        run: Run,
        probe_count: int = PROBE_COUNT,
    ) -> ReflectanceScene:
        """Convert a scene as `from_scene_unmasked` does, and mask its clouds even if it has no quality flags.

        See `detect_cloud_mask` for `probe_count`.
        """
        unmasked = cls.from_scene_unmasked(scene, role_bands, scale=scale, offset=offset, run=run)
        cloud_mask = detect_cloud_mask(unmasked.scene, run, probe_count)
        return replace(unmasked, scene=apply_cloud_mask(unmasked.scene, cloud_mask))

    @classmethod
    def from_scene_unmasked(
        cls,
        scene: Scene,
        role_bands: Mapping[str, int | str],
        scale: float | None,
        offset: float | None,
        run: Run,
    ) -> ReflectanceScene:
        """Convert a scene to reflectance, without detecting clouds.

        Parameters
        ----------
        role_bands : mapping of str to int or str
            The number or name of the band that the user selected for some of ROLES.
        scale, offset : float, optional
            Reflectance is value × `scale` + `offset`. By default they are inferred from the entire raster,
            regardless of the area of interest.
        """
        for role in role_bands:
            check_choice("bands", role, ROLES)
        selected_indices = {role: scene.find_band_index(band) for role, band in role_bands.items()}
        indices = {**scene.metadata.roles, **selected_indices}
        if not {"red", "nir"} <= set(indices) or indices["red"] == indices["nir"]:
            raise _make_unknown_roles_error(scene.name)
        roles = tuple(role for role in ROLES if role in indices)
        names = {role: scene.band_names[indices[role]] for role in roles}
        if tuple(names.values()) != roles:
            run.feedback.note(f"{scene.name}: " + ", ".join(f"{role} = {names[role]}" for role in roles))
        # "B8" is near infrared for Sentinel-2, but panchromatic for Landsat.
        is_nir_ambiguous = (
            scene.metadata.sensor == SENTINEL_2 and "nir" not in role_bands and "swir2" not in roles
        )
        scene = scene.with_bands([indices[role] for role in roles])
        metadata = replace(scene.metadata, roles={role: index for index, role in enumerate(roles)})
        if not metadata.is_reflectance:
            pixels = collect_valid_pixels(sample_blocks(scene.reader, run.local.map))
            if pixels.size:  # the workflow rejects or skips a scene that has no valid pixel
                if is_nir_ambiguous and _is_panchromatic(pixels, roles.index("nir")):
                    raise _make_unknown_roles_error(scene.name)
                scaling = _infer_scaling(
                    replace(scene, metadata=metadata), pixels, scale=scale, offset=offset, run=run
                )
                scene = scene if scaling == (1, 0) else scene.rescale(*scaling)
        return cls(replace(scene, metadata=replace(metadata, is_reflectance=True)), roles)


def _infer_scaling(
    scene: Scene, pixels: np.ndarray, scale: float | None, offset: float | None, run: Run
) -> tuple[float, float]:
    """Infer the scale and the offset.

    An overcast scene has no dark surface from which to infer the offset, but also no cloud-free pixel that the
    offset would affect, so 0 is assumed.
    """
    infer = partial(infer_reflectance_scaling, scene.name, scene.metadata, pixels, scale)
    try:
        return infer(offset, run.feedback)
    except TerraSiftError:
        with suppress(TerraSiftError):
            scaling = infer(offset or 0, SILENT)
            reflectance = scene.full_extent.rescale(*scaling)
            _, likely_fraction, _ = estimate_cloud_fractions(reflectance, run, REMOTE_PROBE_COUNT)
            if likely_fraction > OVERCAST_FRACTION:
                return scaling
        raise


def _is_panchromatic(pixels: np.ndarray, band_index: int) -> bool:
    """Return whether a band rarely exceeds the bands before it, as a panchromatic mean of them never does."""
    return bool((pixels[band_index] > 1.03 * pixels[:band_index].max(axis=0)).mean() < 0.05)


def _make_unknown_roles_error(name: str) -> TerraSiftError:
    return TerraSiftError(
        tr(
            "The band names of {name} do not identify red and near infrared; choose the bands in RED and NIR, "
            "or start from Prepare scene (terrasift:preparescene).",
            name=name,
        )
    )
