"""HTML reports: the page, tables, charts, images and map frames."""
