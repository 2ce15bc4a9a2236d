"""The plugin's life cycle."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

from qgis.core import QgsApplication, QgsSettings
from qgis.PyQt.QtCore import QLocale

from ..core.i18n import set_language
from ..processing_provider.dependencies import environment
from ..processing_provider.provider import TerraSiftProvider

if TYPE_CHECKING:
    from qgis.gui import QgisInterface


class TerraSiftPlugin:
    """The object that QGIS loads. `iface` is None in `qgis_process`."""

    def __init__(self, iface: QgisInterface | None) -> None:
        self.iface = iface
        self.provider: TerraSiftProvider | None = None
        self._cleanup = ExitStack()
        set_language(_get_locale(is_desktop=iface is not None))

    def initProcessing(self) -> None:
        """Register the Processing provider. `qgis_process` calls only this, never `initGui`."""
        if self.provider is None:
            self.provider = TerraSiftProvider()
            self.provider.register()
            self._cleanup.callback(environment.release_runtime)
            self._cleanup.callback(QgsApplication.processingRegistry().removeProvider, self.provider.id())

    def initGui(self) -> None:
        """Add the menu and the options page, and prompt to install any missing packages."""
        from .menu import PluginMenu
        from .options import OptionsPageFactory
        from .prompts import InstallPrompt

        self.initProcessing()
        if self.iface is None:
            raise RuntimeError("initGui requires the iface of the QGIS desktop")
        options_factory = OptionsPageFactory()
        self.iface.registerOptionsWidgetFactory(options_factory)
        self._cleanup.callback(self.iface.unregisterOptionsWidgetFactory, options_factory)
        install_prompt = InstallPrompt(self.iface)
        self._cleanup.callback(install_prompt.close)
        self._cleanup.callback(PluginMenu(self.iface, install_prompt).close)
        install_prompt.show_if_needed()

    def unload(self) -> None:
        """Remove everything that the plugin added to QGIS."""
        self._cleanup.close()
        self.provider = None


def _get_locale(is_desktop: bool) -> str:
    """Return QGIS's locale as QLocale names it, such as zh_CN for zh-Hans."""
    settings = QgsSettings()
    # The desktop stores the locale that it started in, even without the override.
    use_setting = is_desktop or settings.value("locale/overrideFlag", False, bool)
    name = settings.value("locale/userLocale", "", str) if use_setting else ""
    return (QLocale(name) if name else QLocale.system()).name()
