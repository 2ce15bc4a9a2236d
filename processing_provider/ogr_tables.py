"""Writing tables through OGR, for files that have several: workbooks, GeoPackages and SQLite databases."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from osgeo import gdal, ogr, osr

from ..core.base.errors import WriteError

Record = tuple[Sequence[object], "bytes | None"]  # the attributes, and the geometry as WKB

_FIELD_TYPES = {int: ogr.OFTInteger64, float: ogr.OFTReal, str: ogr.OFTString}


@contextmanager
def open_transaction(path: Path) -> Iterator[ogr.DataSource]:
    """Open or create a database, whose changes are committed only if the block ends without an error."""
    driver = ogr.GetDriverByName("GPKG" if path.suffix.lower() == ".gpkg" else "SQLite")
    with convert_ogr_errors(path):
        dataset = driver.Open(str(path), 1) if path.exists() else driver.CreateDataSource(str(path))
        _check_success(dataset is not None and dataset.StartTransaction() == ogr.OGRERR_NONE)
    try:
        if driver.GetName() == "GPKG":
            with convert_ogr_errors(
                path
            ):  # take the write lock; old versions of GDAL misreport a later conflict
                dataset.ExecuteSQL("DELETE FROM gpkg_contents WHERE 0")
                _check_success(gdal.GetLastErrorType() < gdal.CE_Failure)
        yield dataset
        with convert_ogr_errors(path):
            _check_success(dataset.CommitTransaction() == ogr.OGRERR_NONE)
    except BaseException:
        with suppress(RuntimeError):  # SQLite rolls back by itself when the disk is full
            dataset.RollbackTransaction()
        raise
    finally:
        # A traceback would keep the file open. Close replaces Destroy in GDAL 3.8.
        (getattr(dataset, "Close", None) or dataset.Destroy)()


@contextmanager
def convert_ogr_errors(path: Path) -> Iterator[None]:
    """Convert the errors of writing `path` to `WriteError`, whether or not GDAL's exceptions are enabled."""
    gdal.ErrorReset()
    try:
        yield
    except RuntimeError as error:
        raise WriteError(path, str(error)) from error


def write_table(
    dataset: ogr.DataSource,
    name: str,
    columns: Mapping[str, type],
    records: Iterable[Record],
    *,
    geometry_type: int = ogr.wkbNone,
    crs: str | None = None,
    options: Sequence[str] = (),
) -> None:
    """Create a table and write its records. Raise RuntimeError if OGR fails.

    `crs` is WKT, and `options` are the driver's layer creation options.
    """
    reference = osr.SpatialReference(crs) if crs else None
    layer = dataset.CreateLayer(name, reference, geometry_type, list(options))
    _check_success(layer is not None)
    for column, value_type in columns.items():
        _check_success(layer.CreateField(ogr.FieldDefn(column, _FIELD_TYPES[value_type])) == ogr.OGRERR_NONE)
    for attributes, wkb in records:
        feature = ogr.Feature(layer.GetLayerDefn())
        for index, (cell, value_type) in enumerate(zip(attributes, columns.values())):
            if cell is not None and cell == cell:  # not NaN
                feature.SetField(index, value_type(cell))
        if wkb:
            feature.SetGeometryDirectly(ogr.CreateGeometryFromWkb(wkb))
        _check_success(layer.CreateFeature(feature) == ogr.OGRERR_NONE)


def _check_success(is_success: bool) -> None:
    if not is_success:
        raise RuntimeError(gdal.GetLastErrorMsg())
