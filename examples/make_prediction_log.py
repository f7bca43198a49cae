"""Writes prediction_log.csv: four days of a digit reader's answers, with a fault on the last.

    .venv/bin/python examples/make_prediction_log.py

The images, their labels and the model's answers are real. The rest is simulated: the traffic (held-out images,
drawn with replacement), the times, the regions, the labels that have not arrived yet, and the fault, which is
that sevens from one region are scanned two pixels to the right.

The digits are by E. Alpaydin and C. Kaynak, from the UCI Machine Learning Repository (CC BY 4.0).
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

NAMES = {1: "one", 3: "three", 7: "seven", 9: "nine"}
START, DAYS, ROWS = pd.Timestamp("2025-03-03"), 4, 1600
DAY = 24 * 60 * 60


def prediction_log() -> pd.DataFrame:
    images, digit = load_digits(return_X_y=True)
    kept = np.isin(digit, list(NAMES))
    images, truth = images[kept], np.array([NAMES[value] for value in digit[kept]])
    train, test = train_test_split(np.arange(len(truth)), train_size=0.2, random_state=0, stratify=truth)
    model = KNeighborsClassifier().fit(images[train], truth[train])

    random = np.random.default_rng(0)
    rows = random.choice(test, ROWS)
    seconds = np.sort(random.integers(DAYS * DAY, size=ROWS))
    region = random.choice(["eu", "us"], ROWS)
    seen = images[rows]
    faulty = (seconds >= (DAYS - 1) * DAY) & (region == "us") & (truth[rows] == "seven")
    seen[faulty] = np.roll(seen[faulty], 2, axis=1)
    return pd.DataFrame(
        {
            "timestamp": (START + pd.to_timedelta(seconds, "s")).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "region": region,
            "y_true": np.where(random.random(ROWS) < 0.05, "", truth[rows]),
            "y_pred": model.predict(seen),
        }
    )


if __name__ == "__main__":
    prediction_log().to_csv(Path(__file__).with_name("prediction_log.csv"), index=False)
