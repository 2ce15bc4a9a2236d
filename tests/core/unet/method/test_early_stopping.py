import numpy as np
from terrasift.core.unet.method.early_stopping import (
    STAGNATION_EVALUATIONS,
    ValidationRecord,
    is_significantly_worse,
    should_stop,
)


def make_record(error_counts, loss=0.5, step=1000):
    """Return a record with one chip for each entry: the number of errors among each class's 100 pixels."""
    matrices = np.array([[[100 - count, count], [count, 100 - count]] for count in error_counts])
    return ValidationRecord(step, 0, loss, matrices)


BEST = make_record([5] * 10)
CONVERGED = make_record([5] * 10, loss=0.01)
ONE_OUTLIER = make_record([5] * 9 + [55])
ALL_WORSE = make_record([10] * 10)


def test_drop_in_one_chip_is_not_significant():
    assert ONE_OUTLIER.mean_iou == ALL_WORSE.mean_iou
    assert not is_significantly_worse(ONE_OUTLIER, [BEST, ONE_OUTLIER])


def test_drop_in_all_chips_is_significant():
    assert is_significantly_worse(ALL_WORSE, [BEST, ALL_WORSE])


def test_training_stops_after_sustained_overfitting():
    assert should_stop([BEST] + [ALL_WORSE] * STAGNATION_EVALUATIONS)


def test_training_stops_after_convergence():
    assert should_stop([BEST] + [CONVERGED] * STAGNATION_EVALUATIONS)


def test_training_continues_after_shorter_overfitting():
    assert not should_stop([BEST] + [ALL_WORSE] * (STAGNATION_EVALUATIONS - 1))


def test_training_continues_before_minimum_steps():
    assert not should_stop([BEST] + [make_record([50] * 10, step=20)] * STAGNATION_EVALUATIONS)


def test_training_continues_after_insignificant_drop():
    assert not should_stop([BEST] + [ONE_OUTLIER] * STAGNATION_EVALUATIONS)


def test_training_continues_after_recent_improvement():
    assert not should_stop([ALL_WORSE] + [CONVERGED] * STAGNATION_EVALUATIONS)
