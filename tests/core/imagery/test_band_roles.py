import pytest
from support.imagery import DRYLAND_REFLECTANCE, compute_grades
from support.rasters import write_raster
from terrasift import TerraSiftError
from terrasift.core.imagery.band_roles import identify_bands
from terrasift.core.numerics.spectral_indices import ROLES

AMBIGUOUS_NAMES = ["B2", "B3", "B4", "B8"]  # B8 is NIR in Sentinel-2 and panchromatic in Landsat 8


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("B2 B3 B4 B5 B6 B7 B11", ""),
        ("B1 B2 B3 B4 B5 B6 B7", ""),
        ("b1 b2 b3 b4 b5 b6 b7 b8", ""),
        ("B2 B3 B4 B5 B6 B7 B8A B11 B12", "B2 B3 B4 B8A B11 B12"),
        ("SR_B1 SR_B2 SR_B3 SR_B4 SR_B5 SR_B6 SR_B7", "SR_B2 SR_B3 SR_B4 SR_B5 SR_B6 SR_B7"),
        ("SR_B1 SR_B2 SR_B3 SR_B4 SR_B5 ST_B6 SR_B7", "SR_B1 SR_B2 SR_B3 SR_B4 SR_B5 SR_B7"),
        ("coastal_blue blue green_i green yellow red rededge nir", "blue green red nir"),
        (
            "nbart_blue nbart_green nbart_red nbart_red_edge_1 nbart_nir_2 nbart_nir_1 nbart_swir_2 nbart_swir_3",
            "nbart_blue nbart_green nbart_red nbart_nir_1 nbart_swir_2 nbart_swir_3",
        ),
        ("coastal blue green red nir09 nir08 swir16 swir22", "blue green red nir08 swir16 swir22"),
        (
            " ".join(f"sur_refl_b0{number}" for number in range(1, 8)),
            " ".join(f"sur_refl_b0{number}" for number in (3, 4, 1, 2, 6, 7)),
        ),
        ("red_2015 nir_2015 red_2020 nir_2020", ""),
    ],
)
def test_identify_bands_uses_all_band_names(names, expected):
    roles = identify_bands(names.split()).roles
    assert {role: names.split()[index] for role, index in roles.items()} == dict(zip(ROLES, expected.split()))


def test_sentinel_2_band_8_is_nir(tmp_path):
    path = write_raster(tmp_path / "s2.tif", DRYLAND_REFLECTANCE[:4], names=AMBIGUOUS_NAMES)
    assert (compute_grades(path) == 1).any()


def test_landsat_panchromatic_band_is_not_nir(tmp_path):
    blue, green, red = DRYLAND_REFLECTANCE[:3]
    path = write_raster(tmp_path / "l8.tif", [blue, green, red, (green + red) / 2], names=AMBIGUOUS_NAMES)
    with pytest.raises(TerraSiftError, match="RED and NIR"):
        compute_grades(path)
