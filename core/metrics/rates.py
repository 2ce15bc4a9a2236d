"""An annual rate of change, fitted to several dates by linear regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FittedRate:
    """A least-squares slope (`per_year`), and the half-width of its 95 % confidence interval (`ci95`)."""

    per_year: float
    ci95: float

    @classmethod
    def fit(cls, years: Sequence[float], amounts: Sequence[float]) -> FittedRate:
        """Regress `amounts` on `years`. At least three dates are required."""
        from scipy.special import stdtrit

        x, y = (np.array(values, float) - np.mean(values) for values in (years, amounts))
        slope, degrees_of_freedom = x @ y / (x @ x), len(x) - 2
        standard_error = np.sqrt(np.square(y - slope * x).sum() / degrees_of_freedom / (x @ x))
        return cls(float(slope), float(stdtrit(degrees_of_freedom, 0.975) * standard_error))
