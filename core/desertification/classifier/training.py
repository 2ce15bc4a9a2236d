"""Training a classifier on a scene, with spatial cross-validation of its accuracy."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...accuracy.confusion_tables import build_accuracy_blocks
from ...base.feedback import Feedback
from ...base.table import Table
from ...i18n import tr
from ...imagery.scene import Scene
from ...legend import Legend
from ...metrics import accuracy
from ...pipeline.labelled_samples import LabelledPixels, sample_labels
from ...pipeline.run import Run
from ...pipeline.sampling import sample_scene
from ...pipeline.steps import Step
from ...pipeline.training_sites import TrainingSites
from ...report import charts
from ...report.page import Block, Section, SectionRole
from ..method.ga_pso_bp import NetworkTrainer, TrainedNetwork
from ..method.spatial_folds import Fold, make_spatial_folds
from .context_sampling import remove_area_of_interest
from .model import ClassifierModel
from .training_data import TrainingData

SCENE_SAMPLE_SIZE = 30_000  # random pixels that represent the scene's distribution
UNTESTED = -1  # the prediction of a sample that is in no fold's test set


@dataclass(frozen=True)
class TrainedClassifier:
    """A classifier with its training data and cross-validation results.

    Attributes
    ----------
    model : ClassifierModel
    trained_network : TrainedNetwork
    sites : TrainingSites
    samples : LabelledPixels
        The training pixels, without context features.
    labels : (sample_count,) int array
        Each sample's 0-based index in the legend.
    held_out_predictions : (sample_count,) int array
        The label predicted by the fold that held the sample out, or UNTESTED.
    """

    model: ClassifierModel
    trained_network: TrainedNetwork
    sites: TrainingSites
    samples: LabelledPixels
    labels: np.ndarray
    held_out_predictions: np.ndarray

    @property
    def confusion_matrix(self) -> np.ndarray:
        """The cross-validated confusion matrix, in pixels."""
        is_tested = self.held_out_predictions != UNTESTED
        return accuracy.compute_confusion_matrix(
            self.held_out_predictions[is_tested], self.labels[is_tested], len(self.model.legend.classes)
        )

    @property
    def misclassified_sites(self) -> Table:
        """The sites of which over half is assigned to one other class in cross-validation, largest first."""
        names = self.model.legend.names
        is_tested = self.held_out_predictions != UNTESTED
        sites, first_indices, site_indices = np.unique(
            self.samples.sites[is_tested], return_index=True, return_inverse=True
        )
        flat_indices = site_indices * len(names) + self.held_out_predictions[is_tested]
        votes = np.bincount(flat_indices, minlength=len(sites) * len(names)).reshape(len(sites), len(names))
        labelled, predicted = self.labels[is_tested][first_indices], votes.argmax(axis=1)
        sizes = votes.sum(axis=1)
        misclassified = np.flatnonzero((predicted != labelled) & (2 * votes.max(axis=1) > sizes))
        rows = [
            (self.sites.get_feature_id(sites[i]), names[labelled[i]], names[predicted[i]], int(sizes[i]))
            for i in misclassified[np.argsort(-sizes[misclassified], kind="stable")]
        ]
        return Table({tr("Feature"): str, tr("Labelled"): str, tr("Predicted"): str, "pixels": int}, rows)

    def build_report_sections(self) -> list[Section]:
        """Build the report's sections on accuracy, suspect samples, class spectra and convergence."""
        explanation = tr(
            "Each pixel is predicted by a model trained without its site or block, and without its neighbours. "
            "The final model is trained on all samples. Training samples are not a probability sample of the "
            "map, so use Assess accuracy for estimates to publish."
        )
        accuracy_blocks = build_accuracy_blocks(self.confusion_matrix, self.model.legend)
        misclassified = self.misclassified_sites
        signatures = plot_signatures(
            self.samples.values, self.labels, self.model.legend, self.model.band_names
        )
        return [
            Section(tr("Cross-validation accuracy"), [explanation, *accuracy_blocks]),
            Section(
                tr("Possibly mislabelled samples"), [misclassified if len(misclassified) else tr("None.")]
            ),
            Section(tr("Class spectra"), [signatures], role=SectionRole.METHOD),
            Section(tr("Training"), self._plot_convergence(), role=SectionRole.METHOD),
        ]

    def _plot_convergence(self) -> list[Block]:
        costs, losses = self.trained_network.swarm_curve, self.trained_network.loss_curve
        blocks: list[Block] = []
        if len(costs):
            curve = charts.Curve("", np.arange(len(costs)), costs)
            blocks.append(charts.plot_lines([curve], tr("Evaluations"), tr("Loss"), tr("Swarm")))
        curve = charts.Curve("", np.linspace(0, 100, len(losses)), losses)
        blocks.append(charts.plot_lines([curve], tr("% of training"), tr("Loss"), tr("Back-propagation")))
        return blocks


def plot_signatures(
    pixels: np.ndarray, labels: np.ndarray, legend: Legend, band_names: tuple[str, ...]
) -> Block:
    """Plot each class's mean and standard deviation by band. `labels` are indices into the legend."""
    sampled_labels = np.unique(labels)
    members = [pixels[:, labels == label] for label in sampled_labels]
    return charts.plot_spectra(
        [legend.classes[label] for label in sampled_labels],
        np.array([values.mean(axis=1, dtype=float) for values in members]),
        band_names,
        tr("Mean ± standard deviation"),
        deviations=np.array([values.std(axis=1, dtype=float) for values in members]),
    )


def fit_classifier(
    scene: Scene, sites: TrainingSites, trainer: NetworkTrainer, context_mode: str, seed: int, run: Run
) -> TrainedClassifier:
    """Sample a scene, add context according to `context_mode`, then train and cross-validate a classifier."""
    scene_run, sites_run, context_run, training_run = run.steps(
        Step.SAMPLE, Step.SAMPLE, Step.FIT, Step.TRAIN
    )
    scene_pixels = sample_scene(scene, SCENE_SAMPLE_SIZE, seed, scene_run)
    data = collect_training_data(scene, sites, scene_pixels, seed=seed, run=sites_run)
    return train_classifier(data.add_context(scene, context_mode, context_run), trainer, training_run)


def collect_training_data(
    scene: Scene, sites: TrainingSites, scene_pixels: np.ndarray, seed: int, run: Run
) -> TrainingData:
    """Read the pixels under the sites, including those outside the scene's area of interest."""
    samples = sample_labels(remove_area_of_interest(scene), sites.labels, run)
    return TrainingData(sites, samples, scene_pixels=scene_pixels, band_names=scene.band_names, seed=seed)


def make_folds(data: TrainingData, feedback: Feedback) -> list[Fold]:
    """Split the samples into spatial folds, and warn about the classes that cannot be trained or tested."""
    names, samples, labels = data.sites.legend.names, data.samples, data.labels
    sampled_labels = np.unique(labels)
    if missing_names := [name for label, name in enumerate(names) if label not in sampled_labels]:
        feedback.warn(tr("No sample lies on valid pixels for: {names}.", names=", ".join(missing_names)))
    folds = make_spatial_folds(
        labels,
        samples.sites,
        rows=samples.rows,
        columns=samples.columns,
        rng=np.random.default_rng(data.seed),
    )
    tested_labels = {label for fold in folds for label in np.unique(labels[fold.test])}
    if untested_names := [names[label] for label in sampled_labels if label not in tested_labels]:
        feedback.warn(
            tr("Too few samples to test the accuracy of: {names}.", names=", ".join(untested_names))
        )
    return folds


def train_classifier(data: TrainingData, trainer: NetworkTrainer, run: Run) -> TrainedClassifier:
    """Train the final model on all samples, and one more for each cross-validation fold."""
    samples, labels, folds = data.samples, data.labels, make_folds(data, run.feedback)
    selections: list[slice | np.ndarray] = [slice(None), *(fold.train for fold in folds)]

    def train_fold(fold_number: int) -> TrainedNetwork:
        return data.train_network(
            trainer, run.without_progress.feedback, fold_number, selections[fold_number]
        )

    final_network, *fold_networks = run.local.map(train_fold, range(len(selections)))
    predictions = np.full(len(labels), UNTESTED)
    for fold, fold_network in zip(folds, fold_networks):
        predictions[fold.test] = fold_network.network.predict_labels(samples.values[:, fold.test])
    return TrainedClassifier(
        model=data.build_model(final_network.network),
        trained_network=final_network,
        sites=data.sites,
        samples=replace(samples, values=data.band_values),
        labels=labels,
        held_out_predictions=predictions,
    )
