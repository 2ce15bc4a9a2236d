# The names that __init__.py imports lazily, for editors and type checkers.

from .core.base.errors import TerraSiftError as TerraSiftError
from .core.base.feedback import Feedback as Feedback
from .core.pipeline.mapping import MapOutput as MapOutput
from .core.pipeline.opening import Imagery as Imagery
from .core.pipeline.run import Run as Run
from .core.timeseries.inputs import Series as Series
from .core.vector.features import Features as Features
from .core.workflows.apply_classifier import apply_classifier as apply_classifier
from .core.workflows.apply_unet import apply_unet as apply_unet
from .core.workflows.assess_accuracy import assess_accuracy as assess_accuracy
from .core.workflows.class_areas import class_areas as class_areas
from .core.workflows.classify import classify_desertification as classify_desertification
from .core.workflows.compare_classifiers import compare_classifiers as compare_classifiers
from .core.workflows.compare_optimisers import compare_optimisers as compare_optimisers
from .core.workflows.compare_segmentation import compare_segmentation as compare_segmentation
from .core.workflows.composite import composite as composite
from .core.workflows.desert_indices import desert_indices as desert_indices
from .core.workflows.detect_change import detect_change as detect_change
from .core.workflows.find_scenes import find_scenes as find_scenes
from .core.workflows.fuzzy_cluster import fuzzy_cluster as fuzzy_cluster
from .core.workflows.genetic_cluster import genetic_cluster as genetic_cluster
from .core.workflows.land_degradation import land_degradation as land_degradation
from .core.workflows.monitor import monitor_desertification as monitor_desertification
from .core.workflows.multi_threshold import multi_threshold as multi_threshold
from .core.workflows.prepare_scene import prepare_scene as prepare_scene
from .core.workflows.relabel import relabel as relabel
from .core.workflows.review_oil import review_oil as review_oil
from .core.workflows.sample_data import sample_data as sample_data
from .core.workflows.sample_points import sample_points as sample_points
from .core.workflows.segment_oil import segment_oil as segment_oil
from .core.workflows.spectral_change import spectral_change as spectral_change
from .core.workflows.survey_oil import survey_oil as survey_oil
from .core.workflows.train_unet import train_unet as train_unet
from .core.workflows.vegetation_trend import vegetation_trend as vegetation_trend

__version__: str

def classFactory(iface: object) -> object: ...
