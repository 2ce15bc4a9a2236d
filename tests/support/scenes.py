"""Reading an entire scene as the workflows open it, and capturing a run's log."""

from terrasift.core.base.feedback import Feedback
from terrasift.core.pipeline.opening import open_scene
from terrasift.core.pipeline.run import Run


def read_full_scene(imagery):
    """Open `imagery`, and return the scene and a PixelBlock of its entire grid."""
    with Run().started() as run:
        scene = open_scene(imagery, run)
        return scene, scene.read(scene.grid.window)


def read_valid_mask(imagery):
    """Open `imagery`, and return the validity of its entire grid."""
    return read_full_scene(imagery)[1].valid


def make_logged_run(**settings):
    """Return a Run, and the list that receives its messages and warnings."""
    log = []
    return Run(Feedback(log.append, log.append), **settings), log
