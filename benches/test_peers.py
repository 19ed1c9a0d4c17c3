"""Beside the fastest libraries that are installed."""

from dataclasses import replace

import peers
import pure_numpy
from cases import drop_in
from inputs import amounts, labels, scores


def beside(others, *arguments):
    case = drop_in(*arguments)
    return replace(case, sides={**case.sides, **others})


SIZES = [10**3, 10**5, 10**7]
CASES = [
    beside(peers.ROC_AUC, "roc_auc_score", "", scores, pure_numpy.roc_auc),
    beside(peers.AVERAGE_PRECISION, "average_precision_score", "", scores),
    beside(peers.F1, "f1_score", "", labels, pure_numpy.f1),
    beside(peers.RMSE, "root_mean_squared_error", "", amounts, pure_numpy.rmse),
]


def test_peers(measure, arguments):
    measure(*arguments)
