"""An isolated QGIS user profile."""

import json
import os
import subprocess
import sys

from support.processing import build_command_line

# The desktop would otherwise request news, fonts and updates.
_OFFLINE_SETTINGS = """[qgis]
checkVersion=false
[fonts]
downloadMissingFonts=false
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
[app]
news-feed\\items\\httpsfeedqgisorg\\disabled=true
plugin_installer\\checkOnStart=false
[plugin-manager]
automatically-check-for-updates=false
"""
_PRINT_PRIVATE_DIRECTORY_NAME = """
import qgis.core
from terrasift.processing_provider.dependencies.directories import get_private_directory
print(get_private_directory().name)
"""


class QgisProfile:
    """A new profile under `root` in which TerraSift is enabled, and the `environment` that selects it."""

    def __init__(self, root, locale="en_US"):
        self.root, self.directory = root, root / "profiles" / "default"
        self.environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(root)}
        (self.directory / "QGIS").mkdir(parents=True)
        (self.directory / "QGIS" / "QGIS3.ini").write_text(
            f"{_OFFLINE_SETTINGS}[PythonPlugins]\nterrasift=true\nprocessing=true\n"
            f"[locale]\noverrideFlag=true\nuserLocale={locale}\n"
        )

    def run(self, *command):
        """Run a command in `root` with this profile, assert that it succeeds, and return its stdout."""
        result = subprocess.run(
            list(map(str, command)),
            env=self.environment,
            cwd=self.root,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def run_algorithm(self, algorithm, **parameters):
        """Run an algorithm with `qgis_process`, and return its outputs."""
        return json.loads(self.run(*build_command_line(algorithm, **parameters)))["results"]

    def use_subprocess(self):
        """Add a private environment that links to the packages of this interpreter, and return the profile."""
        name = self.run(sys.executable, "-c", _PRINT_PRIVATE_DIRECTORY_NAME).strip()
        private_directory = self.directory / "terrasift" / name
        private_directory.mkdir(parents=True)
        (private_directory / "python.txt").write_text(sys.executable)
        for number, site in enumerate(path for path in sys.path if path.endswith("-packages")):
            (private_directory / str(number)).symlink_to(site)
        return self
