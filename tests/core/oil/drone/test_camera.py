import numpy as np
import pytest
from PIL import Image, ImageOps
from support.oil import TAR, measure_distance, render_nadir_view, write_drone_frame
from terrasift.core.oil.drone.camera import Camera

INVERSE_TRANSPOSES_BY_ORIENTATION = {
    2: Image.FLIP_LEFT_RIGHT,
    3: Image.ROTATE_180,
    4: Image.FLIP_TOP_BOTTOM,
    5: Image.TRANSPOSE,
    6: Image.ROTATE_90,
    7: Image.TRANSVERSE,
    8: Image.ROTATE_270,
}


@pytest.fixture
def real_camera(data):
    return Camera.from_exif(data / "clean-ground-drone" / "brighton_DJI_0028.JPG")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_locate_applies_exif_orientation(tmp_path, orientation):
    upright = np.dstack(render_nadir_view([(9, 5, 2, TAR)], heading=30))
    image = Image.fromarray(upright)
    if orientation > 1:
        image = image.transpose(INVERSE_TRANSPOSES_BY_ORIENTATION[orientation])
    stored = np.asarray(image).transpose(2, 0, 1)
    path = write_drone_frame(tmp_path / "frame.jpg", stored, heading=30, orientation=orientation)
    restored = np.asarray(ImageOps.exif_transpose(Image.open(path)), float)
    assert np.abs(restored - upright).mean() < 4, "Pillow must restore the test frame to upright"

    row, column = np.argwhere(stored[0] < 100).mean(axis=0) + 0.5
    longitude, latitude = np.ravel(Camera.from_exif(path).locate([column], [row]))
    assert measure_distance(longitude, latitude, east=9, north=5) < 0.1


def test_locate_shifts_the_centre_along_the_heading_of_a_tilted_camera(tmp_path):
    path = write_drone_frame(
        tmp_path / "frame.jpg", render_nadir_view([(0, 0, 1, TAR)]), heading=90, pitch=-82
    )
    longitude, latitude = np.ravel(Camera.from_exif(path).locate([200], [150]))
    assert measure_distance(longitude, latitude, east=50 * np.tan(np.radians(8)), north=0) < 0.01


def test_pixel_size_of_real_frame_matches_the_sensor_specification(real_camera):
    """DJI specifies the Phantom 3's sensor as 6.17 mm wide, and the tags give a focal length of 3.61 mm."""
    assert real_camera.pixel_metres == pytest.approx(40.1 * 6.17 / 3.61 / 4000, rel=0.02)


def test_from_exif_reads_position_and_heading_of_real_frame(real_camera):
    assert real_camera.is_georeferenced
    assert real_camera.longitude == pytest.approx(-91.99421, abs=1e-5)
    assert real_camera.latitude == pytest.approx(46.84252, abs=1e-5)
    assert real_camera.heading == pytest.approx(-133.5, abs=1e-5)


def test_from_exif_treats_blank_hemispheres_as_north_and_east(tmp_path):
    tags = Image.Exif()
    tags[0x8825] = {1: "", 2: (50, 30, 0), 3: "", 4: (10, 15, 0)}
    Image.new("RGB", (8, 8)).save(tmp_path / "frame.jpg", exif=tags)
    camera = Camera.from_exif(tmp_path / "frame.jpg")
    assert (camera.longitude, camera.latitude) == (10.25, 50.5)


CALIBRATION = 'drone-dji:CalibratedFocalLength="560"'
OPTICAL_CENTRE = 'drone-dji:CalibratedOpticalCenterX="400" drone-dji:CalibratedOpticalCenterY="300"'
WIDTH_TAG, DIGITAL_ZOOM_TAG, EQUIVALENT_TAG = 0xA002, 0xA404, 0xA405
NOMINAL_PIXELS = 24 * 1000 / np.hypot(36, 24)  # 24 mm equivalent, in 800 × 600 pixels


@pytest.mark.parametrize(
    ("width", "exif", "xmp", "expected"),
    [
        pytest.param(800, {EQUIVALENT_TAG: 24}, CALIBRATION, 560, id="calibrated"),
        pytest.param(800, {EQUIVALENT_TAG: 24, DIGITAL_ZOOM_TAG: 0}, "", NOMINAL_PIXELS, id="no zoom"),
        pytest.param(800, {EQUIVALENT_TAG: 24, DIGITAL_ZOOM_TAG: 2}, "", 2 * NOMINAL_PIXELS, id="zoom"),
        pytest.param(800, {DIGITAL_ZOOM_TAG: 2}, CALIBRATION, 1120, id="calibrated zoom"),
        pytest.param(400, {WIDTH_TAG: 800}, CALIBRATION, 280, id="halved with original width"),
        pytest.param(400, {WIDTH_TAG: 400}, f"{CALIBRATION} {OPTICAL_CENTRE}", 280, id="halved with centre"),
        pytest.param(
            400, {WIDTH_TAG: 400, EQUIVALENT_TAG: 24}, CALIBRATION, NOMINAL_PIXELS / 2, id="halved with 35 mm"
        ),
    ],
)
def test_focal_length_follows_digital_zoom_and_resizing(tmp_path, width, exif, xmp, expected):
    tags, path = Image.Exif(), tmp_path / "frame.jpg"
    tags[0x8769] = exif
    Image.new("RGB", (width, width * 3 // 4)).save(path, exif=tags)
    path.write_bytes(path.read_bytes() + xmp.encode())
    assert Camera.from_exif(path).focal_length == pytest.approx(expected)
