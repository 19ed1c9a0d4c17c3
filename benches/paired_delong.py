"""The paired DeLong test on a million rows, beside R's pROC (Debian: r-cran-proc).

    python benches/paired_delong.py

R times itself, once its data is loaded.
"""

import math
import statistics
import subprocess
import tempfile
import timeit

import numpy as np
import quickscore
from inputs import scores

ROWS = 10**6
PROC = """
suppressMessages(library(pROC))
rows <- matrix(readBin(commandArgs(TRUE)[1], "double", 3e6), ncol = 3)
curve <- function(column) roc(rows[, 1], rows[, column], direction = "<", quiet = TRUE)
test <- function() roc.test(curve(2), curve(3), method = "delong", paired = TRUE)
cat(median(replicate(3, system.time(test())[["elapsed"]])), sprintf("%.17g", test()$p.value))
"""


def main():
    rng = np.random.default_rng(0)
    y, score = scores(rng, ROWS)
    models = {name: score + rng.normal(0, 0.1, ROWS) for name in ("old", "new")}

    def test():
        return quickscore.compare(y_true=y, y_score=models, metrics=["roc_auc"]).differences[0]

    ours = statistics.median(timeit.repeat(test, number=1, repeat=9))
    with tempfile.NamedTemporaryFile() as file:
        np.array([y, *models.values()], np.float64).tofile(file.name)
        output = subprocess.check_output(["Rscript", "-e", PROC, file.name])
    theirs, p_value = map(float, output.split())
    assert math.isclose(test().p_value, p_value, rel_tol=1e-8), (test().p_value, p_value)
    print(f"quickscore {ours * 1e3:.1f} ms, pROC {theirs * 1e3:.0f} ms: {theirs / ours:.0f}x")


if __name__ == "__main__":
    main()
