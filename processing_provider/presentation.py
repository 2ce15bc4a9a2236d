"""How an algorithm or a bundled model appears in the toolbox."""

from __future__ import annotations

import re
from collections.abc import Callable

from qgis.PyQt.QtGui import QIcon

from ..core.i18n import tr
from .icons import get_icon_path, load_icon


def get_group_names() -> dict[str, str]:
    """Return the name of each toolbox group by id, in the order of the menu."""
    return {
        "oil": tr("Oil spills"),
        "clusters": tr("Land clusters"),
        "desertification": tr("Desertification"),
        "deeplearning": tr("Deep learning"),
        "areas": tr("Areas and accuracy"),
        "models": tr("Ready-made models"),
        "setup": tr("Set-up"),
    }


class ToolboxEntry:
    """A mixin that derives the group, the icon and the tooltip. List it before the QGIS algorithm class."""

    groupId: Callable[..., str]
    shortHelpString: Callable[..., str]

    def group(self) -> str:
        return get_group_names()[self.groupId()]

    def icon(self) -> QIcon:
        return load_icon(self.groupId())

    def svgIconPath(self) -> str:
        return get_icon_path(self.groupId())

    def shortDescription(self) -> str:
        """Return the first sentence of the help, for the tooltip."""
        return re.split(r"(?<=\.)\s|(?<=。)", self.shortHelpString(), maxsplit=1)[0]
