"""Turns each file's `CASES` and `SIZES` into one benchmark for every case, size and side."""

import argparse
import functools
import time
from collections import defaultdict
from typing import Any

import numpy as np
import pytest
from cases import OURS, Case, assert_agree, short_name
from inputs import Keywords
from summary import Times, table
from threadpoolctl import threadpool_limits

SMALLEST_SIZE = 10
# A round repeats a quick call for this long, so that the clock's own cost vanishes.
ROUND_SECONDS = 0.005
# A side gets about this long in all, within the limits on rounds.
SIDE_SECONDS = 0.5
MAX_ROUNDS = 15

TABLES = pytest.StashKey[dict[str, Times]]()


def sizes(text: str) -> list[int]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if not numbers or not all(n.is_integer() and n >= SMALLEST_SIZE for n in numbers):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a list of whole numbers from {SMALLEST_SIZE} up, such as 1000,1e6"
        )
    return list(dict.fromkeys(map(int, numbers)))


def metrics(text: str) -> list[str]:
    return [short_name(part.strip()) for part in text.split(",")]


def pytest_addoption(parser):
    group = parser.getgroup("quickscore benchmarks")
    group.addoption("--sizes", type=sizes, help="such as 1000,1e6 (default: each file's own)")
    group.addoption("--metrics", type=metrics, help="such as roc_auc,f1 (default: all)")
    group.addoption("--seed", type=int, default=0, help="for the generated data (default: 0)")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.stash[TABLES] = defaultdict(lambda: defaultdict(dict))
    # Our summary replaces the plugin's table, which has a line for each side.
    config.option.benchmark_quiet = not config.option.benchmark_verbose


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        chosen, module = metafunc.config.option.sizes, metafunc.module
        sizes_of = {case: chosen or case.sizes(module.SIZES) for case in module.CASES}
        runs = [
            pytest.param(case, size, side, id=f"{case.name}-{size}-{side}".replace(" ", "_"))
            for size in chosen or sorted(set().union(*sizes_of.values()))
            for case in module.CASES
            if size in sizes_of[case]
            for side in case.sides
        ]
        metafunc.parametrize(("case", "size", "side"), runs)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    metric_of = {
        item: item.callspec.params["case"].metric for item in items if "case" in item.fixturenames
    }
    for item in metric_of:
        # A tiny input may leave a metric undefined. The answers are still compared.
        item.add_marker(pytest.mark.filterwarnings("ignore::UserWarning"))
    if wanted := config.option.metrics:
        choices = sorted(set(metric_of.values()))
        for metric in wanted:
            if metric not in choices:
                raise pytest.UsageError(
                    f"--metrics has no {metric!r}. The choices are: {', '.join(choices)}"
                )
        unwanted = [item for item in items if metric_of.get(item) not in wanted]
        config.hook.pytest_deselected(items=unwanted)
        items[:] = [item for item in items if metric_of.get(item) in wanted]


def pytest_terminal_summary(terminalreporter, config):
    for title, times in config.stash[TABLES].items():
        terminalreporter.section(title)
        for line in table(times):
            terminalreporter.line(line)


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """Idle BLAS threads spin, which would slow whichever side is timed next."""
    with threadpool_limits(1, "blas"):
        yield


@functools.lru_cache(maxsize=1)
def shared(case: Case, size: int) -> dict[str, Any]:
    """What the sides of a case share. They run in turn, so one case is in memory at a time."""
    return {}


@pytest.fixture
def arguments(case, size, pytestconfig):
    """The case's inputs, the same for every side."""
    kept = shared(case, size)
    if "arguments" not in kept:
        kept["arguments"] = case.inputs(np.random.default_rng(pytestconfig.option.seed), size)
    return kept["arguments"]


@pytest.fixture
def measure(benchmark, request, case, size, side):
    """A function that calls the side on some arguments, checks the answer and records the time."""

    def run(*arguments):
        options = dict(case.options)
        if arguments and isinstance(arguments[-1], Keywords):
            options |= arguments[-1]
            arguments = arguments[:-1]
        call = functools.partial(case.sides[side], *arguments, **options)

        seconds, answer = timed(call)
        kept = shared(case, size)
        if side == OURS:
            kept["answer"] = answer
        elif side not in case.unchecked:
            if "answer" not in kept:
                kept["answer"] = case.sides[OURS](*arguments, **options)
            assert_agree(kept["answer"], answer, case.tolerance)

        benchmark.group = f"{request.path.stem}: {case.name}, size {size:,}"
        benchmark.pedantic(call, **schedule(call, seconds))
        if benchmark.enabled:
            title = request.module.__doc__.splitlines()[0].rstrip(".")
            request.config.stash[TABLES][title][case, size][side] = benchmark.stats["median"]

    return run


def timed(call) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def schedule(call, first_seconds: float) -> dict[str, int]:
    """The plugin's own calibration would spend minutes on the calls that take seconds."""
    # A first call is slowed by imports and cold caches, which matters only if it is quick.
    seconds = timed(call)[0] if first_seconds < 0.1 else first_seconds
    least_rounds = 3 if seconds < 1 else 1
    return {
        "iterations": max(1, int(ROUND_SECONDS / seconds)),
        "rounds": max(least_rounds, min(MAX_ROUNDS, int(SIDE_SECONDS / seconds))),
    }
