"""Training on the samples of several dates: one classifier for all of them, or one for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from ...i18n import tr
from ...imagery.time_stack import TimeStack
from ...numerics.radiometry import RadiometricChange, RadiometricTransform
from ...pipeline.labelled_samples import MAX_SAMPLE_PIXELS, LabelledPixels, sample_labels
from ...pipeline.reporting import build_limitations_section
from ...pipeline.run import Run
from ...pipeline.sampling import sample_scene
from ...pipeline.steps import Step
from ...pipeline.training_sites import TrainingSites
from ...report.page import Section
from ..classifier.model import ClassifierModel, ClassifierPredictor
from ..classifier.training import SCENE_SAMPLE_SIZE, train_classifier
from ..classifier.training_data import TrainingData
from ..method.ga_pso_bp import NetworkTrainer, train_draft_network
from ..method.network import Network
from .changed_sites import ChangedSiteFilter
from .date_accuracy import ConfusionMatrices, build_accuracy_sections
from .date_maps import IndependentMapper, JointMapper
from .date_models import DateModels, add_change_masks
from .date_samples import DateSamples
from .intervals import Bootstrap
from .joint import JointClassifier, ObservationReader, Observations
from .normalisation import (
    find_uniformly_changed_dates,
    fit_radiometric_changes,
    is_illumination_only,
    list_scene_transforms,
)

MAX_POOLED_PIXELS = 200_000  # training pixels of all dates together


@dataclass(frozen=True)
class StackTrainer:
    """Trains the classifiers of a time stack.

    Attributes
    ----------
    stack : TimeStack
    sites : sequence of TrainingSites
        One set for each date, in input order; or a single set, from which changed sites are excluded.
    trainer : NetworkTrainer
    seed : int
    """

    stack: TimeStack
    sites: Sequence[TrainingSites]
    trainer: NetworkTrainer
    seed: int

    def train_jointly(self, run: Run) -> DateModels:
        """Normalise the dates on their stable samples, and train one network on all of them."""
        stack, legend = self.stack, self.sites[0].legend
        if len({len(scene.band_names) for scene in stack.scenes}) > 1:
            run.feedback.warn(
                tr("The dates have different band counts, so they are classified independently; see BANDS.")
            )
            return self.train_independently(run)
        relation_run, training_run, scoring_run = run.steps(Step.FIT, Step.TRAIN, Step.FIT)
        changes = fit_radiometric_changes(stack, self.seed, relation_run)
        uniform_indices = find_uniformly_changed_dates(changes, stack)
        samples, sections = self._read_samples(
            changes,
            MAX_POOLED_PIXELS // len(stack),
            lambda pixels: self._prepare_data(0, pixels, run).train_draft_model(),
            run,
        )
        scene_transforms = list_scene_transforms(changes, stack)

        def fit_transforms(site_counts: np.ndarray) -> list[RadiometricTransform]:
            return [
                (index not in uniform_indices and samples.fit_transform(index, site_counts)) or fallback
                for index, fallback in enumerate(scene_transforms)
            ]

        all_sites = np.ones(samples.site_count, int)
        transforms = fit_transforms(all_sites)
        data = self._prepare_data(0, samples.concatenate_dates(transforms, all_sites), run)
        trained = train_classifier(data, self.trainer, training_run)
        classifier = JointClassifier(trained.model.network, len(legend.classes), transforms)
        reader = ObservationReader.fit(stack, classifier, uniform_indices, seed=self.seed, run=scoring_run)

        def classify_replicate(
            site_counts: np.ndarray, dates: Sequence[Observations], rng: np.random.Generator
        ) -> np.ndarray:
            transforms = fit_transforms(site_counts)
            network = self._train_replicate(
                samples.concatenate_dates(transforms, site_counts), data.scene_pixels, rng
            )
            return replace(classifier, model=network, transforms=transforms).classify_sequence(dates)

        bounds = [0, *accumulate(map(len, samples.by_date))]
        matrices = [
            ConfusionMatrices.from_classifier(trained, slice(*span)) for span in zip(bounds, bounds[1:])
        ]
        limitation = tr(
            "The dates are classified jointly: a pixel changes class only if its spectrum also changed. This "
            "removes most false change, but can miss a change that is no larger than the noise between the dates."
        )
        return DateModels(
            mapper=JointMapper(reader, classifier),
            legend=legend,
            sections=[
                build_limitations_section(limitation),
                *build_accuracy_sections(stack.dates, matrices, legend),
                *sections,
            ],
            bootstrap=Bootstrap(samples, reader, classify_replicate),
        )

    def train_independently(self, run: Run) -> DateModels:
        """Train a network for each date, as the GA-PSO-BP paper does."""
        stack, legend = self.stack, self.sites[0].legend
        changes = fit_radiometric_changes(stack, self.seed, run.without_progress)
        date_runs, classifiers, scene_pixels = run.split(len(stack)), {}, {}

        def train_date(index: int, pixels: LabelledPixels) -> ClassifierModel:
            if index not in classifiers:
                data = self._prepare_data(index, pixels, run)
                classifiers[index] = train_classifier(data, self.trainer, date_runs[index])
                scene_pixels[index] = data.scene_pixels
            return classifiers[index].model

        samples, sections = self._read_samples(
            changes, MAX_SAMPLE_PIXELS, lambda pixels: train_date(0, pixels), run
        )
        # A date that has changed uniformly has no samples, and uses the first date's classifier.
        model_indices = [index if len(pixels) else 0 for index, pixels in enumerate(samples.by_date)]
        predictors = [
            ClassifierPredictor(train_date(index, samples.by_date[index])) for index in model_indices
        ]
        # A date that has its own labels, and differs by more than illumination, gets no change mask.
        masks = [
            change
            if change
            and index
            and change.is_mostly_unchanged
            and (len(self.sites) == 1 or is_illumination_only(change, stack))
            else None
            for index, change in zip(model_indices, changes)
        ]

        def classify_replicate(
            site_counts: np.ndarray, dates: Sequence[Observations], rng: np.random.Generator
        ) -> np.ndarray:
            networks = {
                index: self._train_replicate(
                    samples.select_date(index, site_counts), scene_pixels[index], rng
                )
                for index in sorted(classifiers)
            }
            labels = np.array(
                [networks[index].predict_labels(date.values) for index, date in zip(model_indices, dates)]
            )
            for date_labels, date, change in zip(labels, dates, masks):
                if change:
                    is_unchanged = dates[0].valid & change.find_unchanged_pixels(date.values, dates[0].values)
                    date_labels[is_unchanged] = labels[0, is_unchanged]
            return labels

        matrices = [
            ConfusionMatrices.from_classifier(classifiers[index], slice(None if len(pixels) else 0))
            for index, pixels in zip(model_indices, samples.by_date)
        ]
        return DateModels(
            mapper=IndependentMapper(add_change_masks(predictors, stack, masks)),
            legend=legend,
            sections=[*build_accuracy_sections(stack.dates, matrices, legend), *sections],
            bootstrap=Bootstrap(samples, ObservationReader(stack.scenes), classify_replicate),
        )

    def _read_samples(
        self,
        changes: Sequence[RadiometricChange | None],
        max_pixel_count: int,
        train_first_date: Callable[[LabelledPixels], ClassifierModel],
        run: Run,
    ) -> tuple[DateSamples, list[Section]]:
        """Read each date's samples. With a single class field, exclude the changed sites and report them."""
        stack, has_labels_by_date = self.stack, len(self.sites) > 1
        sites = [self.sites[index if has_labels_by_date else 0] for index in stack.input_indices]
        samples = [
            sample_labels(replace(scene, area=None), date_sites.labels, run.without_progress, max_pixel_count)
            for scene, date_sites in zip(stack.scenes, sites)
        ]
        if has_labels_by_date:
            return DateSamples.from_dates(samples, sites), []
        site_filter = ChangedSiteFilter(sites[0], samples[0], train_first_date(samples[0]))
        uniform_indices = find_uniformly_changed_dates(changes, stack)
        for index, date in enumerate(stack.dates[1:], 1):
            if (
                index in uniform_indices
            ):  # the sites changed too, so a model of them would not detect the change
                run.feedback.warn(
                    tr(
                        "By {date} the entire scene has changed uniformly, including the training sites, so the "
                        "first date's classifier is applied to it.",
                        date=date.label,
                    )
                )
                samples[index] = samples[index].select(np.arange(0))
            else:
                samples[index] = site_filter.select_stable_samples(samples[index], changes[index], date)
        return DateSamples.from_dates(samples, sites), site_filter.build_report_sections(run.feedback)

    def _prepare_data(self, date_index: int, samples: LabelledPixels, run: Run) -> TrainingData:
        """Combine samples with random pixels of the date whose radiometry they have."""
        scene = self.stack.scenes[date_index]
        return TrainingData(
            sites=self.sites[0],
            samples=samples,
            scene_pixels=sample_scene(scene, SCENE_SAMPLE_SIZE, self.seed, run.without_progress),
            band_names=scene.band_names,
            seed=self.seed,
        )

    def _train_replicate(
        self, samples: LabelledPixels, scene_pixels: np.ndarray, rng: np.random.Generator
    ) -> Network:
        """Train a bootstrap replicate as a draft network, in about 5 % of the time."""
        codes = self.sites[0].legend.codes
        return train_draft_network(
            pixels=samples.values,
            labels=np.searchsorted(codes, samples.codes),
            class_count=len(codes),
            scene_pixels=scene_pixels,
            rng=rng,
        )
