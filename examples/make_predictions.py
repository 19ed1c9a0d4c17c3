"""Writes breast_cancer.csv: three models' out-of-fold probabilities that a tumour is malignant."""

import csv
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SEED = 0
SIZES = np.array(["small", "medium", "large"])
# The mean radii at which "medium" and "large" begin. Each size then holds both classes.
SIZE_EDGES = [12, 15]


def main() -> None:
    data = load_breast_cancer()
    malignant = (data.target_names[data.target] == "malignant").astype(int)
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "forest": RandomForestClassifier(200, random_state=SEED),
        "bayes": GaussianNB(),
    }
    folds = StratifiedKFold(5, shuffle=True, random_state=SEED)

    columns = {"malignant": malignant.tolist()}
    for name, model in models.items():
        proba = cross_val_predict(model, data.data, malignant, cv=folds, method="predict_proba")
        # Significant digits, since fixed decimals would tie all the scores near zero.
        columns[name] = [f"{p:.8g}" for p in proba[:, 1]]
    radius = data.data[:, list(data.feature_names).index("mean radius")]
    columns["tumour_size"] = SIZES[np.digitize(radius, SIZE_EDGES)].tolist()

    with Path(__file__).with_name("breast_cancer.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))


if __name__ == "__main__":
    main()
