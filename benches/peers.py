"""Other libraries, for the benchmarks that time them if they are installed.

To install them: .venv/bin/pip install --group peers
"""

import importlib
import importlib.util

import numpy as np
import polars as pl


def installed(**sides):
    """Of functions by the name of their library, those that can run. Each is passed its library."""
    return {
        name: lambda *arguments, name=name, side=side, **options: side(
            importlib.import_module(name), *arguments, **options
        )
        for name, side in sides.items()
        if importlib.util.find_spec(name)
    }


ROC_AUC = installed(
    rapidstats=lambda library, y, score: library.metrics.roc_auc(y, score),
    scors=lambda library, y, score: library.roc_auc(y.astype(np.uint8), score),
    polarbearings=lambda library, y, score: (
        pl.DataFrame({"y": y, "score": score}).select(library.roc_auc("y", "score")).item()
    ),
)
AVERAGE_PRECISION = installed(
    rapidstats=lambda library, y, score: library.metrics.average_precision(y, score),
    scors=lambda library, y, score: library.average_precision(y.astype(np.uint8), score),
    polarbearings=lambda library, y, score: (
        pl.DataFrame({"y": y, "score": score})
        .select(library.average_precision("y", "score"))
        .item()
    ),
)
F1 = installed(
    rapidstats=lambda library, y, predicted: library.metrics.confusion_matrix(y, predicted).fbeta,
    polarbearings=lambda library, y, predicted: (
        pl.DataFrame({"y": y, "p": predicted}).select(library.f1_score("y", "p")).item()
    ),
)
RMSE = installed(
    rapidstats=lambda library, y, predicted: library.metrics.root_mean_squared_error(y, predicted),
    polarbearings=lambda library, y, predicted: (
        pl.DataFrame({"y": y, "p": predicted}).select(library.rmse("y", "p")).item()
    ),
)
