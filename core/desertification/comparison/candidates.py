"""Training and cross-validating each of the compared classifiers."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np

from ...base.feedback import Feedback
from ...i18n import tr
from ...pipeline.run import Run
from ...specifications.desertification import TRAINING_METHOD
from ..classifier.training import UNTESTED
from ..classifier.training_data import TrainingData
from ..method.ga_pso_bp import NetworkTrainer
from ..method.gaussian_classes import GaussianClasses
from ..method.spatial_folds import Fold

RANDOM_FOREST, MAXIMUM_LIKELIHOOD = "Random forest", "Maximum likelihood"
TREE_COUNT = 100
MAX_TREE_SAMPLES = 20_000  # the size of each tree's bootstrap sample, which bounds the forest's memory
# A forest's `fit` and `predict` replace the global warning filters, which is not thread-safe. Its trees do not.
_sklearn_lock = threading.Lock()

PredictLabels = Callable[
    [np.ndarray], np.ndarray
]  # from (band_count, pixel_count) to indices into the legend


@dataclass(frozen=True)
class Candidate:
    """A trained classifier.

    Attributes
    ----------
    method : str
    predict_labels : callable
        The model that was trained on all samples.
    seconds : float
        The CPU time of training that model.
    held_out_predictions : (sample_count,) int array
        The label predicted by the fold that held the sample out, or UNTESTED.
    """

    method: str
    predict_labels: PredictLabels
    seconds: float
    held_out_predictions: np.ndarray


def list_methods(feedback: Feedback) -> list[str]:
    """List the methods to compare. Without scikit-learn, the random forest is omitted with a warning."""
    methods = [*reversed(TRAINING_METHOD.values), RANDOM_FOREST, MAXIMUM_LIKELIHOOD]
    if find_spec("sklearn") is None:
        methods.remove(RANDOM_FOREST)
        feedback.warn(
            tr("The random forest is omitted; install scikit-learn with Check set-up (terrasift:checksetup).")
        )
    return methods


def train_candidates(
    data: TrainingData, folds: Sequence[Fold], methods: Sequence[str], published: bool, run: Run
) -> list[Candidate]:
    """Train each method on each fold and on all samples. `published` selects the paper's networks."""
    selections: list[slice | np.ndarray] = [slice(None), *(fold.train for fold in folds)]
    trainers = {
        method: _create_trainer(method, data, published, run.without_progress.feedback) for method in methods
    }

    def train(task: tuple[str, int]) -> tuple[PredictLabels, float]:
        method, fold_number = task
        start = time.thread_time()
        predict_labels = trainers[method](fold_number, selections[fold_number])
        return predict_labels, time.thread_time() - start

    predictions = {method: np.full(len(data.labels), UNTESTED) for method in methods}
    candidates = []
    # The final model is last, so that its time excludes JIT compilation.
    tasks = list(product(methods, [*range(1, len(selections)), 0]))
    for (method, fold_number), (predict_labels, seconds) in zip(tasks, run.local.map(train, tasks)):
        if fold_number:
            is_test = folds[fold_number - 1].test
            predictions[method][is_test] = predict_labels(data.samples.values[:, is_test])
        else:
            candidates.append(Candidate(method, predict_labels, seconds, predictions[method]))
    return candidates


def _create_trainer(
    method: str, data: TrainingData, published: bool, feedback: Feedback
) -> Callable[[int, slice | np.ndarray], PredictLabels]:
    """Return a function that trains `method`, given a fold number and a selection of the samples."""
    pixels, labels = data.samples.values, data.labels
    if method == MAXIMUM_LIKELIHOOD:
        return lambda _, selection: (
            GaussianClasses.fit(pixels[:, selection], labels[selection]).predict_labels
        )
    if method == RANDOM_FOREST:
        return partial(_train_forest, data)
    train_network = partial(data.train_network, NetworkTrainer(method, published), feedback)
    return lambda fold_number, selection: train_network(fold_number, selection).network.predict_labels


def _train_forest(data: TrainingData, fold_number: int, selection: slice | np.ndarray) -> PredictLabels:
    from sklearn.ensemble import RandomForestClassifier

    labels = data.labels[selection]
    forest = RandomForestClassifier(
        TREE_COUNT,
        max_samples=min(len(labels), MAX_TREE_SAMPLES),
        random_state=int(np.random.default_rng([data.seed, fold_number]).integers(2**31)),
    )
    with _sklearn_lock:
        forest.fit(data.samples.values[:, selection].T, labels)

    def predict_labels(pixels: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(pixels.T, np.float32)
        votes = sum(tree.predict_proba(rows, check_input=False) for tree in forest.estimators_)
        return forest.classes_[np.argmax(votes, axis=1)]

    return predict_labels
