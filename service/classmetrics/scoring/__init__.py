"""`scorer`, for scikit-learn's `scoring=`. It needs only an estimator's methods, so scikit-learn is never imported."""

from classmetrics.scoring.scorers import Scorer, scorer

__all__ = ["Scorer", "scorer"]
