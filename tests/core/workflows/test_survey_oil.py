import numpy as np
import pytest
from PIL import Image
from support.oil import (
    GEOD,
    SILENT_RUN,
    TAR,
    measure_distance,
    render_nadir_view,
    to_longitude_latitude,
    write_drone_frame,
)
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.workflows.survey_oil import survey_oil

RUST = 170, 90, 60
CENTRAL_DISC = [(0, 0, 3, TAR)]


def write_flight(directory, discs, poses, position_error=0.0):
    """Write a frame for each pose (east, north, heading), with a random error in its position tags."""
    rng = np.random.default_rng(0)
    for index, (east, north, heading) in enumerate(poses):
        east_error, north_error = rng.uniform(-position_error, position_error, 2)
        image = render_nadir_view(discs, east, north, heading)
        write_drone_frame(
            directory / f"{index}.jpg",
            image,
            east=east + east_error,
            north=north + north_error,
            heading=heading,
        )
    return directory


def write_unusable_frames(directory, valid_frame):
    (directory / "truncated.jpg").write_bytes(valid_frame.read_bytes()[:3000])
    Image.fromarray(np.dstack(render_nadir_view(CENTRAL_DISC))).save(directory / "untagged.png")


def measure_patch_distance(patch, east, north):
    return measure_distance(patch.properties["lon"], patch.properties["lat"], east, north)


def compute_geodesic_area(polygon):
    return abs(GEOD.polygon_area_perimeter(*polygon.rings[0].T)[0])


def get_statuses(survey):
    return {frame.properties["frame"]: frame.properties["status"] for frame in survey.frames}


@pytest.fixture(scope="module", params=[0, 1.2])
def position_error(request):
    return request.param


@pytest.fixture(scope="module")
def overlapping_survey(tmp_path_factory, position_error):
    discs = [(6, 4, 3, TAR), (14, -3, 1, TAR), (14, 0.5, 1, TAR)]
    poses = [(0, 0, 0), (8, 0, 90), (16, 2, -135), (26, 0, 180)]
    return survey_oil(
        write_flight(tmp_path_factory.mktemp("flight"), discs, poses, position_error), run=SILENT_RUN
    )


def test_stains_in_overlapping_frames_are_counted_once(overlapping_survey):
    assert len(overlapping_survey.patches) == 3
    assert overlapping_survey.oil_km2 * 1e6 == pytest.approx(11 * np.pi, rel=0.12)


def test_merged_stain_has_its_true_position(overlapping_survey, position_error):
    assert measure_patch_distance(overlapping_survey.patches.rows[0], 6, 4) < 0.3 + 1.5 * position_error


def test_merged_stain_counts_its_views(overlapping_survey):
    assert overlapping_survey.patches.rows[0].properties["views"] >= 3


def test_stain_area_equals_geodesic_area_of_its_polygon(overlapping_survey):
    stain = overlapping_survey.patches.rows[0]
    assert compute_geodesic_area(stain) == pytest.approx(stain.properties["area_m2"], rel=1e-3)


def test_frame_footprint_has_the_expected_geodesic_area(overlapping_survey):
    assert compute_geodesic_area(overlapping_survey.frames.rows[2]) == pytest.approx(40 * 30, rel=1e-3)


def test_stain_truncated_in_every_frame_is_mosaicked(tmp_path):
    survey = survey_oil(write_flight(tmp_path, [(18, 0, 8, TAR)], [(0, 0, 0), (35, 1, 180)]), run=SILENT_RUN)
    assert len(survey.patches) == 1
    assert survey.oil_km2 * 1e6 == pytest.approx(64 * np.pi, rel=0.08)


@pytest.mark.parametrize("in_pixels", [False, True])
def test_samples_in_one_frame_correct_the_other_frames(tmp_path, in_pixels):
    discs = [(x + offset, 0, 3, colour) for x in (0, 100) for offset, colour in ((-8, RUST), (8, TAR))]
    samples = [
        {
            "geometry": {
                "type": "Point",
                "coordinates": (200 + 10 * x, 10 * y - 150) if in_pixels else to_longitude_latitude(x, y),
            },
            "properties": {"oil": oil, "frame": "0" if in_pixels else None},
        }
        for x, y, oil in [(-8, 0, 1), (8, 0, 0), (0, 10, 0)]
    ]
    survey = survey_oil(
        write_flight(tmp_path, discs, [(0, 0, 0), (100, 0, 180)]), samples=samples, run=SILENT_RUN
    )
    assert len(survey.patches) == 2
    for east in (-8, 92):
        assert min(measure_patch_distance(patch, east, 0) for patch in survey.patches) < 0.5


def test_unusable_frames_are_listed_and_do_not_affect_the_others(tmp_path):
    write_unusable_frames(tmp_path, write_flight(tmp_path, CENTRAL_DISC, [(0, 0, 0)]) / "0.jpg")
    (tmp_path / "empty.jpg").touch()
    survey = survey_oil(tmp_path, run=SILENT_RUN)
    assert list(get_statuses(survey).items()) == [
        ("0.jpg", "placed"),
        ("empty.jpg", "unreadable"),
        ("truncated.jpg", "unreadable"),
        ("untagged.png", "untagged"),
    ]
    assert len(survey.patches) == 1


def test_directory_without_images_is_rejected(tmp_path):
    with pytest.raises(TerraSiftError, match="no JPEG"):
        survey_oil(tmp_path, run=SILENT_RUN)


@pytest.fixture(scope="module")
def unmeasured_survey(tmp_path_factory):
    """A survey whose only valid frame is in a hidden directory."""
    directory = tmp_path_factory.mktemp("flight")
    (directory / ".thumbnails").mkdir()
    write_unusable_frames(
        directory, write_flight(directory / ".thumbnails", CENTRAL_DISC, [(0, 0, 0)]) / "0.jpg"
    )
    return survey_oil(directory, run=SILENT_RUN)


def test_hidden_directories_are_skipped(unmeasured_survey):
    assert get_statuses(unmeasured_survey) == {"truncated.jpg": "unreadable", "untagged.png": "untagged"}


def test_unusable_frames_have_no_footprint(unmeasured_survey):
    assert [frame.rings for frame in unmeasured_survey.frames] == [[], []]


def test_flight_without_georeferenced_frames_has_no_area(unmeasured_survey):
    assert unmeasured_survey.oil_km2 is None


def test_repeat_flight_marks_only_the_new_stain_and_names_its_well(tmp_path):
    old_stain, new_stain = (-8, 0, 2, TAR), (9, 3, 1.5, TAR)
    for name, discs in (("first", [old_stain]), ("second", [old_stain, new_stain])):
        (tmp_path / name).mkdir()
        write_flight(tmp_path / name, discs, [(0, 0, 0)], position_error=name == "second")
    well = {
        "geometry": {"type": "Point", "coordinates": to_longitude_latitude(30, 3)},
        "properties": {"well": "W-7"},
    }

    first = survey_oil(tmp_path / "first", run=SILENT_RUN)
    second = survey_oil(tmp_path / "second", previous=first.patches, sources=[well], run=SILENT_RUN)

    old, new = (patch.properties for patch in second.patches)
    assert (old["is_new"], new["is_new"]) == (0, 1)
    assert new["source"] == "W-7"
    assert new["source_distance_m"] == pytest.approx(19.5, abs=1.5)


def test_flight_over_ground_without_encoder_or_samples_is_rejected(tmp_path):
    with pytest.raises(TerraSiftError, match=r"ENCODER.*SAMPLES"):
        survey_oil(write_flight(tmp_path, CENTRAL_DISC, [(0, 0, 0)]), encoder="none", run=SILENT_RUN)
