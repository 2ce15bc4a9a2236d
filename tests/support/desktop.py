"""Running a GUI scenario: a script that drives the real QGIS desktop and records facts about it."""

import json
import os
from pathlib import Path

from support.profiles import QgisProfile

XVFB = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 2560x1440x24", "env", "QT_QPA_PLATFORM=xcb")


def run_gui_scenario(script, root, config=None, use_subprocess=False):
    """Run a scenario in a new profile, and return its facts. Screenshots are saved in `root`.

    Set GUI_SCENARIO_LOCALE for another language, and GUI_SCENARIO_SUBPROCESS to run core in a subprocess in every
    scenario.

    Parameters
    ----------
    config : dict
        The inputs of the scenario, which it reads from `gui_scenario.config`.
    """
    profile = QgisProfile(root, os.environ.get("GUI_SCENARIO_LOCALE", "en_US"))
    if use_subprocess or os.environ.get("GUI_SCENARIO_SUBPROCESS"):
        profile.use_subprocess()
    (root / "config.json").write_text(json.dumps(config or {}, default=os.fspath))
    # QGIS does not name a layer after a file in the temporary directory, so `root` must not be inside that.
    temporary_directory = root / "temporary"
    temporary_directory.mkdir()
    python_path = os.pathsep.join([str(Path(__file__).parents[1]), os.environ["PYTHONPATH"]])
    profile.environment.update(TMPDIR=str(temporary_directory), PYTHONPATH=python_path)
    qgis_command = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", root, "--code", script]
    profile.run(*XVFB, *qgis_command)
    result = json.loads((root / "result.json").read_text())
    assert not result["errors"], result["errors"][0]
    return result["facts"]
