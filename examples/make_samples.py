"""Writes the samples in this folder from real models on scikit-learn's bundled data.

    .venv/bin/python examples/make_samples.py

The digits are by E. Alpaydin and C. Kaynak, and the breast cancer measurements by W. Wolberg, W. Street and
O. Mangasarian; both from the UCI Machine Learning Repository (CC BY 4.0).
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

HERE = Path(__file__).parent
NAMES = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])


def digits() -> pd.DataFrame:
    """Four digits, one of them rare, and a model that learned from few examples."""
    images, digit = load_digits(return_X_y=True)
    eights = np.flatnonzero(digit == 8)[::5]
    rows = np.sort(np.concatenate([np.flatnonzero(np.isin(digit, [1, 3, 9])), eights]))
    train, test = train_test_split(rows, train_size=0.2, random_state=0, stratify=digit[rows])
    models = {"y_pred": KNeighborsClassifier(7), "old_model": GaussianNB()}
    table = pd.DataFrame({"y_true": NAMES[digit[test]]})
    for column, model in models.items():
        table[column] = model.fit(images[train], NAMES[digit[train]]).predict(images[test])
    return table


def tumours() -> pd.DataFrame:
    """Out-of-fold probabilities of malignancy, from two measurements."""
    data = load_breast_cancer()
    truth = data.target_names[data.target]
    model = make_pipeline(StandardScaler(), LogisticRegression())
    chance = cross_val_predict(model, data.data[:, :2], truth, method="predict_proba")[:, 1]
    return pd.DataFrame({"y_true": truth, "y_score": chance.round(4)})


def digit_tags() -> pd.DataFrame:
    """Several labels an image: what is true of its digit."""
    images, digit = load_digits(return_X_y=True)
    names = np.array(["even", "large", "prime"])
    tags = np.column_stack([digit % 2 == 0, digit >= 7, np.isin(digit, [2, 3, 5, 7])])
    predicted = KNeighborsClassifier().fit(images[:100], tags[:100]).predict(images[100:500])
    columns = {"y_true": tags[100:500], "y_pred": predicted}
    return pd.DataFrame({name: ["|".join(names[row]) for row in rows] for name, rows in columns.items()})


if __name__ == "__main__":
    for sample in (digits, tumours, digit_tags):
        sample().to_csv(HERE / f"{sample.__name__}.csv", index=False)
