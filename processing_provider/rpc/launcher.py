"""Starting an interpreter that sees only the standard library and PYTHONPATH.

Usage: python -S launcher.py (SCRIPT | -m TERRASIFT_MODULE) [ARGUMENT ...]
"""

from __future__ import annotations

import runpy
import site
import subprocess  # nosec B404  # only for a constant
import sys
import traceback
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # Windows would open a console window


def build_isolated_command(python: Path, *arguments: str | Path) -> list[str]:
    """Return the command that runs a script, or "-m" and a module, without `python`'s site-packages."""
    return [str(python), "-S", __file__, *map(str, arguments)]


def main() -> None:
    """Run the script or module in `sys.argv`."""
    directory = Path(__file__).parent
    sys.path[:] = [path for path in sys.path if path and Path(path).resolve() != directory.resolve()]
    _run_sitecustomize()
    del sys.argv[0]
    if sys.argv[0] == "-m":
        del sys.argv[0]
        sys.path.append(str(directory.parents[2]))  # last, as it also contains the user's other plugins
        runpy.run_module(sys.argv[0], run_name="__main__")
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


def _run_sitecustomize() -> None:
    """Run the interpreter's `sitecustomize`, which -S skips, but discard its changes to `sys.path`.

    That of OSGeo4W registers the directory of the DLLs for `ssl` and `sqlite3`.
    """
    spec = PathFinder.find_spec("sitecustomize", [*sys.path, *site.getsitepackages()])
    if spec and spec.loader:
        original_path = list(sys.path)
        try:
            spec.loader.exec_module(module_from_spec(spec))
        except Exception:  # `site` also reports the error and continues
            traceback.print_exc()
        sys.path[:] = original_path


if __name__ == "__main__":
    main()
