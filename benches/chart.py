"""Draws speed against size, from the timings of test_peers.py.

make bench ARGS="-k peers --sizes 10,100,1e3,1e4,1e5,1e6,1e7 --benchmark-json timings.json"
python benches/chart.py timings.json docs/speed.png
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

TITLES = {"roc_auc": "ROC AUC", "f1": "F1", "rmse": "RMSE"}


def main(timings, picture):
    speeds = defaultdict(lambda: defaultdict(dict))
    for run in json.loads(Path(timings).read_text())["benchmarks"]:
        if run["name"].startswith("test_peers"):
            metric, size, side = run["param"].split("-", 2)
            speeds[metric][side][int(size)] = int(size) / run["stats"]["median"]
    sides = list(dict.fromkeys(side for by_side in speeds.values() for side in by_side))

    figure = Figure(figsize=(11, 3.8), layout="constrained")
    for ax, (metric, title) in zip(
        figure.subplots(1, len(TITLES), sharey=True), TITLES.items(), strict=True
    ):
        for side, by_size in speeds[metric].items():
            style = {
                "color": f"C{sides.index(side)}",
                "linewidth": 3 if side == "quickscore" else 1.3,
            }
            ax.loglog(*zip(*sorted(by_size.items()), strict=True), label=side, **style)
        ax.set(title=title, xlabel="Rows")
        ax.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Rows a second (higher is faster)")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
