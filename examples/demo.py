"""Scores three models' predictions of whether a breast tumour is malignant."""

from pathlib import Path

import numpy as np
import quickscore

MODELS = ["logistic", "forest", "bayes"]
CUTOFF = 0.5


def scorecard(truth: np.ndarray, proba: np.ndarray) -> dict[str, float]:
    predicted = proba > CUTOFF
    return {
        "ROC AUC": quickscore.roc_auc_score(truth, proba),
        "log loss": quickscore.log_loss(truth, proba),
        "RMSE": quickscore.root_mean_squared_error(truth, proba),
        "accuracy": quickscore.accuracy_score(truth, predicted),
        "precision": quickscore.precision_score(truth, predicted),
        "recall": quickscore.recall_score(truth, predicted),
        "F1": quickscore.f1_score(truth, predicted),
    }


def main() -> None:
    path = Path(__file__).with_name("breast_cancer.csv")
    table = np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")
    truth = table["malignant"]
    cards = {model: scorecard(truth, table[model]) for model in MODELS}

    print(f"{len(truth)} tumours, {truth.sum()} malignant; predicted malignant above {CUTOFF}\n")
    print(" " * 10 + "".join(f"{model:>10}" for model in MODELS))
    for metric in cards[MODELS[0]]:
        print(f"{metric:10}" + "".join(f"{cards[model][metric]:10.4f}" for model in MODELS))

    best = max(MODELS, key=lambda model: cards[model]["ROC AUC"])
    (tn, fp), (fn, tp) = quickscore.confusion_matrix(truth, table[best] > CUTOFF)
    print(f"\nHighest ROC AUC: {best}, with TP {tp}, FP {fp}, FN {fn} and TN {tn}.")


if __name__ == "__main__":
    main()
