"""The column names of the accuracy points that `sample_points` writes."""

POINT, CLASS, NAME, REFERENCE = "point", "class", "name", "reference"
WEIGHT = "area_share"  # the fraction of the map's area that the point represents
PIXEL = "pixel"  # the outline of the point's pixel, as WKT
UNSURE = "unsure"  # the REFERENCE value of a point whose class cannot be determined

# Only the points of a change map have these.
DATE_REFERENCES = ("ref_before", "ref_after")  # the reference class of each date, which determine REFERENCE
SCHEME = "scheme"  # the map's ChangeScheme, as JSON
