"""The error for a Python package that is missing or cannot be loaded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from ..i18n import tr
from .errors import TerraSiftError

# The distributions whose name is not that of their module with hyphens for underscores.
_DISTRIBUTION_BY_MODULE = {
    "PIL": "pillow",
    "pystac": "pystac-client",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
}
_ROOT_PACKAGE = __name__.partition(".")[0]


class MissingPackageError(TerraSiftError, ImportError):
    """A package that a function requires is not installed, or fails to import."""


def require_packages(*modules: str) -> None:
    """Raise `MissingPackageError` unless the top-level `modules` are installed. None is imported."""
    if missing_modules := [module for module in modules if find_spec(module) is None]:
        raise _make_missing_error(missing_modules)


@contextmanager
def convert_import_errors() -> Iterator[None]:
    """Convert the ImportError of another package to a `MissingPackageError`, which states the remedy."""
    try:
        yield
    except ImportError as error:
        module = (error.name or "").partition(".")[0]
        if isinstance(error, MissingPackageError) or module == _ROOT_PACKAGE:
            raise
        if module and isinstance(error, ModuleNotFoundError):
            raise _make_missing_error([module]) from error
        raise MissingPackageError(
            tr(
                "A Python package cannot be loaded ({reason}). In QGIS, run Check set-up (terrasift:checksetup) "
                "with INSTALL ticked; elsewhere, reinstall the package with pip.",
                reason=error,
            )
        ) from error


def _make_missing_error(modules: list[str]) -> MissingPackageError:
    names = [_DISTRIBUTION_BY_MODULE.get(module, module.replace("_", "-")) for module in modules]
    return MissingPackageError(
        tr(
            "Python packages are missing ({names}). In QGIS, install them with Check set-up "
            '(terrasift:checksetup); elsewhere, run "{command}".',
            names=", ".join(names),
            command=" ".join(["pip install", *names]),
        )
    )
