"""Provision of pip for any interpreter, whether or not it has pip installed."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

from ...core.base.feedback import Feedback
from ...core.i18n import tr
from . import downloads
from .commands import run_command

_PRINT_PIP_AND_STDLIB_PATHS = (
    "import importlib.util, sysconfig; pip = importlib.util.find_spec('pip');"
    "print(pip and pip.origin, sysconfig.get_path('stdlib'), sep='\\n')"
)


def find_pip(python: Path, environment: Mapping[str, str], scratch: Path, feedback: Feedback) -> Path:
    """Return the path of a pip package that `python` can run as a script.

    The sources, in order, are the installed pip, the wheel of `ensurepip`, a wheel in PIP_FIND_LINKS, the wheel
    of Debian or Ubuntu (which any user may download) and PyPI. An installed pip is copied to `scratch`, because
    pip treats the packages in its own parent directory as installed.
    """
    lines = run_command([python, "-c", _PRINT_PIP_AND_STDLIB_PATHS], feedback, environment, scratch).lines
    pip_origin, stdlib_directory = map(Path, ["", "", *lines][-2:])
    if pip_origin.is_file():
        return shutil.copytree(pip_origin.parent, scratch / "tools" / "pip")
    links_directory = Path(environment.get("PIP_FIND_LINKS") or scratch)
    for directory in (stdlib_directory / "ensurepip" / "_bundled", links_directory):
        for wheel in directory.glob("pip-*.whl"):
            return wheel.absolute() / "pip"
    feedback.info(tr("This Python has no pip, so one is downloaded for this installation."))
    run_command(["apt-get", "download", "python3-pip-whl"], feedback, working_directory=scratch)
    for archive in scratch.glob("*.deb"):
        run_command(["dpkg-deb", "--extract", archive, scratch], feedback)
    for wheel in scratch.glob("usr/share/python-wheels/pip-*.whl"):
        return wheel / "pip"
    return downloads.PIP.save_to(scratch, feedback) / "pip"
