"""For scenarios inside the QGIS desktop: waiting, real mouse and key events, and the recording of `facts`."""

import faulthandler
import gc
import json
import os
import sys
import time
import traceback
from pathlib import Path

import qgis.utils
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QEvent, QPointF, Qt, QTimer
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDockWidget
from terrasift.core.i18n import tr

LEFT_BUTTON, RIGHT_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
TIMEOUT_SECONDS = int(os.environ.get("GUI_SCENARIO_TIMEOUT", 240))  # the first run compiles the kernels

config = json.loads(Path("config.json").read_text())
facts = {}
project, iface = QgsProject.instance(), qgis.utils.iface
_errors = []


def find_menus():
    """Return TerraSift's submenus of the Raster menu; there should be one."""
    return [action.menu() for action in iface.rasterMenu().actions() if action.text() == "TerraSift"]


def click_menu_entry(label):
    """Trigger the entry of TerraSift's menu that has an English label."""
    next(action for action in find_menus()[0].actions() if action.text() == tr(label)).trigger()


def open_dock(label):
    """Open a dock from the menu, and return it."""
    click_menu_entry(label)
    return next(dock for dock in find_docks() if dock.windowTitle() == tr(label))


def find_docks():
    """Return TerraSift's dock widgets."""
    return [dock for dock in iface.mainWindow().findChildren(QDockWidget) if "TerraSift" in dock.objectName()]


def wait_until(condition, timeout=TIMEOUT_SECONDS):
    """Process events until `condition()` is true. Return the longest time, in seconds, that the GUI was blocked."""
    max_blocked_seconds, last_poll_time = 0, time.monotonic()
    deadline = last_poll_time + timeout
    # A modal dialog or a deadlock never returns to this loop.
    faulthandler.dump_traceback_later(timeout + 5, exit=True, file=sys.__stderr__)
    while not condition():
        assert last_poll_time < deadline, f"timed out after {timeout} seconds"
        assert not _errors, "a slot raised an exception"
        QgsApplication.processEvents()
        QgsApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.002)
        now = time.monotonic()
        max_blocked_seconds, last_poll_time = max(max_blocked_seconds, now - last_poll_time), now
    return max_blocked_seconds


def pause(seconds=0.4):
    """Process events for a fixed time."""
    end_time = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end_time)


def wait_for_tasks():
    """Process events until QGIS has no active tasks."""
    pause()
    while QgsApplication.taskManager().countActiveTasks():
        wait_until(lambda: not QgsApplication.taskManager().countActiveTasks())
        pause()


def collect_added_layers(action):
    """Call `action`, wait for its tasks, and return the layers that were added to the project."""
    existing_ids = set(project.mapLayers())
    action()
    wait_for_tasks()
    return [layer for layer_id, layer in project.mapLayers().items() if layer_id not in existing_ids]


def find_algorithm_dialog():
    """Return the open algorithm dialog, which must survive a garbage collection."""
    gc.collect()
    widgets = QApplication.topLevelWidgets()
    return next(widget for widget in widgets if hasattr(widget, "runButton") and widget.isVisible())


def run_open_dialog():
    """Click Run in the open algorithm dialog, close it, and return the layers that it loaded."""
    dialog = find_algorithm_dialog()
    layers = collect_added_layers(lambda: click_button(dialog.runButton()))
    dialog.close()
    return layers


def click_button(button):
    """Send a real left click to a button."""
    QTest.mouseClick(button, LEFT_BUTTON)


def drag(widget, points):
    """Drag along `points` with the left button. The move events of QTest have no button state."""
    QTest.mousePress(widget, LEFT_BUTTON, pos=points[0])
    for point in points[1:]:
        event = QMouseEvent(
            QEvent.Type.MouseMove,
            QPointF(point),
            Qt.MouseButton.NoButton,
            LEFT_BUTTON,
            Qt.KeyboardModifier.NoModifier,
        )
        QgsApplication.sendEvent(widget, event)
    QTest.mouseRelease(widget, LEFT_BUTTON, pos=points[-1])


def save_screenshot(name):
    """Save the main window as `name`.png, once the canvas has been rendered."""
    wait_until(lambda: not iface.mapCanvas().isDrawing())
    pause()
    iface.mainWindow().grab().save(f"{name}.png")


def start_scenario(scenario):
    """Call `scenario` from the event loop, write the facts and any exceptions to result.json, and exit."""

    def record_exception(*exception_info, **_):
        _errors.append("".join(traceback.format_exception(*exception_info[:3])))

    def run():
        # QGIS's handler opens a modal dialog.
        sys.excepthook = qgis.utils.showException = record_exception
        try:
            scenario()
        except Exception:
            record_exception(*sys.exc_info())
            iface.mainWindow().grab().save("failure.png")
        Path("result.json").write_text(json.dumps({"facts": facts, "errors": _errors}))
        os._exit(0)  # QGIS would prompt to save the project

    QTimer.singleShot(0, run)
