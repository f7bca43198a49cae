"""Real predictions, as populations to draw samples from. docs/coverage.md names their authors."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

from benchmarks.sampling import Population


def real_populations(folder: Path) -> dict[str, Population]:
    """Where the data has no second model's scores, the baseline's are the model's with noise on their log-odds."""
    random = np.random.default_rng(0)

    def noisy(scores: np.ndarray, are_distributions: bool = False) -> np.ndarray:
        noise, clipped = random.normal(size=scores.shape), scores.clip(1e-9, 1 - 1e-9)
        return (
            special.softmax(np.log(clipped) + noise, axis=1)
            if are_distributions
            else special.expit(special.logit(clipped) + noise)
        )

    def binary(truth: pl.Series, scores: pl.Series) -> Population:
        columns = {"y_true": truth.to_numpy().astype(int), "y_score": scores.to_numpy()}
        return Population(columns | {"y_baseline_score": noisy(scores.to_numpy())}, {"labels": [0, 1], "beta": 2})

    two = pl.read_csv(folder / "two-class.csv")
    housing = pl.read_csv(folder / "housing-predictions.csv").join(
        pl.read_csv(folder / "housing-truth.csv"), "id", maintain_order="left"
    )
    census = pl.read_parquet(folder / "census-employment.parquet").drop_nulls()
    populations = {
        "two-class": binary(two["y_true"] == "Class1", two["y_score"]),
        "housing": binary(housing["clf_target"], housing["y_pred_proba"]),
        "census": binary(census["employed"], census["predicted_probability"]),
    }

    hpc, classes = pl.read_csv(folder / "hpc-cv.csv.gz"), ["VF", "F", "M", "L"]
    scores = hpc.select(f"p_{name}" for name in classes).to_numpy()
    columns = {"y_true": np.array(list(map(classes.index, hpc["y_true"]))), "y_score": scores}
    columns["y_baseline_score"] = noisy(scores, are_distributions=True)
    options = {"labels": [0, 1, 2, 3], "score_labels": [0, 1, 2, 3], "beta": 2, "top_k": 2}
    populations["hpc-cv"] = Population(columns, options)
    populations["hpc-cv, weighted"] = Population(columns | {"sample_weight": hpc["weight"].to_numpy()}, options)

    ecg = pl.read_csv(folder / "ecg-multilabel.csv")
    classes = [name[2:] for name in ecg.columns if name.startswith("p_")]
    scores = ecg.select(f"p_{name}" for name in classes).to_numpy()
    truth = np.array([[name in (cell or "").split("|") for name in classes] for cell in ecg["y_true"]])
    options = {"multilabel": True, "label_format": "indicator", "labels": classes, "beta": 2, "zero_division": 1}
    populations["ECG"] = Population(
        {"y_true": truth, "y_score": scores, "y_baseline_score": noisy(scores)}, options | {"threshold": 0.2}
    )

    images = pl.read_csv(folder / "imagenet-two-models.csv.gz")
    names = {"y_true": "y_true", "y_pred": "y_pred", "y_baseline": "y_pred_b", "y_confidence": "confidence"}
    columns = {role: images[name].to_numpy() for role, name in names.items()}
    populations["ImageNet"] = Population(columns, {"labels": list(range(1000)), "beta": 2})
    return populations


def difficulty(population: Population) -> np.ndarray:
    """How far each row's scores are from its truth."""
    truth, scores = population.columns["y_true"], population.columns["y_score"]
    if scores.ndim > truth.ndim:
        return 1 - scores[np.arange(len(truth)), truth]
    return np.abs(truth - scores).reshape(len(truth), -1).max(axis=1)
