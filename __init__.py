"""TerraSift: class maps and true areas from imagery.

Each workflow is a function of this package, imported on first use: `terrasift.fuzzy_cluster("scene.tif").map.plot()`.
"""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qgis.gui import QgisInterface

# QGIS unloads only some of a plugin's modules on a reload or upgrade, which would mix two versions.
for _stale_name in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
    del sys.modules[_stale_name]

_WORKFLOW_DIRECTORY = Path(__file__).parent / "core" / "workflows"
# Each module of core.workflows contains one workflow, which has the module's name unless it is listed here.
_WORKFLOW_BY_MODULE = {"classify": "classify_desertification", "monitor": "monitor_desertification"}
_MODULE_BY_TYPE = {
    "Features": "vector.features",
    "Feedback": "base.feedback",
    "Imagery": "pipeline.opening",
    "MapOutput": "pipeline.mapping",
    "Run": "pipeline.run",
    "Series": "timeseries.inputs",
    "TerraSiftError": "base.errors",
}


def classFactory(iface: QgisInterface | None) -> object:
    """Return the plugin; QGIS calls this. The import is deferred so that `terrasift.core` works without QGIS."""
    # Release 0.2.0 leaves an import hook after it is unloaded, which would break an upgrade without a restart.
    sys.meta_path[:] = [
        hook for hook in sys.meta_path if not type(hook).__module__.startswith(f"{__name__}.")
    ]
    from .plugin.plugin import TerraSiftPlugin

    return TerraSiftPlugin(iface)


def _map_public_names() -> dict[str, str]:
    """Return the module, relative to core, that defines each public name. `__init__.pyi` lists the same names."""
    modules = sorted(path.stem for path in _WORKFLOW_DIRECTORY.glob("[!_]*.py"))
    return {
        **{_WORKFLOW_BY_MODULE.get(module, module): f"workflows.{module}" for module in modules},
        **_MODULE_BY_TYPE,
    }


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module(f"{__name__}.core.base.version").VERSION
    if name == "__all__":
        return list(_map_public_names())
    if name.startswith("_") or name not in _map_public_names():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .core.base.packages import convert_import_errors

    with convert_import_errors():
        return getattr(importlib.import_module(f"{__name__}.core.{_map_public_names()[name]}"), name)


def __dir__() -> list[str]:
    return ["__version__", "classFactory", *_map_public_names()]
