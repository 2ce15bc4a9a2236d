import pytest
from support.oil import SILENT_RUN
from support.rasters import PIXEL_KM2, UTM, make_box
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.vector.features import Features
from terrasift.core.workflows.review_oil import review_oil

STATUSES = [
    ("probable", None),
    ("probable", "rejected"),
    ("possible", ""),
    ("look-alike", " Accepted"),
    ("look-alike", None),
]
# The areas are 1, 2, 4, 8 and 16 pixels, so each sum identifies its patches. The stored areas are outdated.
PATCHES = [
    make_box(0, 2 * index, 2**index, 2 * index + 1, verdict=verdict, review=review, area_km2=9.0)
    for index, (verdict, review) in enumerate(STATUSES)
]


def test_totals_follow_the_review_and_the_current_outlines():
    review = review_oil(Features(PATCHES, UTM), run=SILENT_RUN)
    assert review.patch_count == 3
    assert review.oil_km2 == pytest.approx(13 * PIXEL_KM2, rel=1e-4)
    assert review.accepted_km2 == pytest.approx(8 * PIXEL_KM2, rel=1e-4)
    assert review.probable_km2 == pytest.approx(PIXEL_KM2, rel=1e-4)


def test_patches_without_crs_keep_their_stored_areas():
    assert review_oil(PATCHES, run=SILENT_RUN).oil_km2 == 27


@pytest.mark.parametrize(
    ("patches", "expected_text"),
    [(PATCHES, "Accepted on review"), (PATCHES, "rejected on review: 1."), ([], "No oil was found.")],
)
def test_report_states_the_review(tmp_path, patches, expected_text):
    review_oil(Features(patches, UTM), report=tmp_path / "review.html", run=SILENT_RUN)
    assert expected_text in (tmp_path / "review.html").read_text(encoding="utf-8")


def test_unknown_review_is_rejected():
    with pytest.raises(TerraSiftError, match='Feature 1 of INPUT has review="maybe"'):
        review_oil([make_box(0, 0, 1, 1, verdict="probable", review="maybe")], run=SILENT_RUN)
