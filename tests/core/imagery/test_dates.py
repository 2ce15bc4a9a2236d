import pytest
import terrasift
from support.imagery import DRYLAND_REFLECTANCE
from support.rasters import write_raster
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.imagery.dates import SceneDate
from terrasift.core.numerics.spectral_indices import ROLES


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("LC08_L2SP_120030_20200814_20200920_02_T1.tif", "2020-08-14"),
        ("S2A_MSIL1C_20180629T000241_N0206_R030_T56JMM_20230629T012042.zip", "2018-06-29"),
        ("T51TWH_20230820T201551_B04_10m.jp2", "2023-08-20"),
        ("LE70220491999322EDC01_stack.tif", "1999-11-18"),
        ("MOD13Q1.A2020049.h12v12.061.2020335123456.tif", "2020-02-18"),
        ("HLS.L30.T11SLB.2021215T182023.v2.0.tif", "2021-08-03"),
        ("X2000.02.18", "2000-02-18"),
        ("y2001", "2001"),
        ("chirps-v2.0.2015.07.tif", "2015-07"),
        ("aral_1987.jpg", "1987"),
        ("ortho_2015_v20230304.tif", "2015"),
        ("aoi_2000m_2019.tif", "2019"),
        ("ndvi_2019_10m_epsg2056.tif", "2019"),
        ("2020_scene_2020-08-31.tif", "2020-08-31"),
        ("scene_31-12-2019.tif", "2019-12-31"),
        ("scene_30062020.tif", "2020-06-30"),
        ("scene 3 March 2021.tif", "2021-03-03"),
        ("marsh_2021.tif", "2021"),
        ("2022-02-09T02:05:18.736Z", "2022-02-09"),
        ("scene_01-02-2020.tif", "2020-01-02 2020-02-01"),
        ("plan2030_2015.tif", "2030 2015"),
        ("scene_10980_2048x2048.tif", ""),
    ],
)
def test_find_all_in_text_returns_every_candidate_date(text, labels):
    assert [date.label for date in SceneDate.find_all_in_text(text)] == labels.split()


def test_find_in_text_returns_none_for_ambiguous_date():
    assert SceneDate.find_in_text("01-02-2020") is None


def test_parse_normalises_year_first_date():
    assert SceneDate.parse(" 2020/8/3").label == "2020-08-03"


def test_parse_rejects_year_last_date():
    with pytest.raises(TerraSiftError, match="2020-08-31"):
        SceneDate.parse("01/02/2024")


def write_scenes(directory, names):
    return [write_raster(directory / f"{name}.tif", DRYLAND_REFLECTANCE, names=ROLES) for name in names]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("ortho_2020_v20210110", "ortho_2015_v20230304"), ["2015", "2020"]),
        (("aoi_2000m_2019", "aoi_2000m_2021"), ["2019", "2021"]),
        (("30-06-2020", "31-12-2019"), ["2019-12-31", "2020-06-30"]),
        (("plan2030_2015", "plan2030_2020"), ["2015", "2020"]),
    ],
)
def test_monitoring_infers_dates_from_file_names(tmp_path, names, labels):
    result = terrasift.monitor_desertification(write_scenes(tmp_path, names))
    assert [date.label for date in result.dates] == labels


@pytest.mark.parametrize("names", [("05-06-2020", "31-12-2019"), ("2015_20230304", "2020_20210110")])
def test_monitoring_requires_dates_for_ambiguous_file_names(tmp_path, names):
    with pytest.raises(TerraSiftError, match="give DATES"):
        terrasift.monitor_desertification(write_scenes(tmp_path, names))
