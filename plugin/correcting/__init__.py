"""Interactive correction of a class map: the user draws samples, and a preview follows them."""
