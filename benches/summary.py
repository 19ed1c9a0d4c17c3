"""The table of times and ratios that ends a run."""

from collections.abc import Iterator
from statistics import geometric_mean

from cases import OURS, Case

# Median seconds of each side, for each case and size.
Times = dict[tuple[Case, int], dict[str, float]]


def table(times: Times) -> Iterator[str]:
    sides = list(dict.fromkeys(side for row in times.values() for side in row))
    rivals = [side for side in sides if side != OURS]
    anchors = list(dict.fromkeys(case.relative_to for case, _ in times if case.relative_to))
    ours = {(case.metric, case.variant, size): row.get(OURS) for (case, size), row in times.items()}

    lines = [["", "size", OURS]]
    lines[0] += [heading for rival in rivals for heading in (rival, "speed-up")]
    lines[0] += [f"time / {anchor}" for anchor in anchors]
    has_targets = any(size in case.targets for case, size in times)
    lines[0] += ["target"] * has_targets
    for size in dict.fromkeys(size for _, size in times):
        rows = {case: row for (case, its_size), row in times.items() if its_size == size}
        for case, row in rows.items():
            line = [case.name, f"{size:,}", duration(row.get(OURS))]
            for rival in rivals:
                line += [duration(row.get(rival)), ratio(row.get(rival), row.get(OURS))]
            for anchor in anchors:
                usual = ours.get((case.metric, anchor, size))
                line.append(ratio(row.get(OURS), usual) if case.relative_to == anchor else "")
            lines.append(line + [verdict(case, size, row)] * has_targets)
        if len(rows) > 1 and not has_targets:
            means = [cell for rival in rivals for cell in ("", mean_speed_up(rows.values(), rival))]
            lines.append(["geometric mean", f"{size:,}", "", *means, *[""] * len(anchors)])
    return aligned(lines)


def verdict(case: Case, size: int, row: dict[str, float]) -> str:
    if (target := case.targets.get(size)) is None:
        return ""
    rival = next(side for side in case.sides if side != OURS)
    if rival not in row or OURS not in row:
        return ratio(target, 1)
    return f"{'met' if row[rival] / row[OURS] >= target else 'MISSED'} {ratio(target, 1)}"


def mean_speed_up(rows, rival: str) -> str:
    ratios = [row[rival] / row[OURS] for row in rows if rival in row and OURS in row]
    return ratio(geometric_mean(ratios), 1) if ratios else ""


def ratio(numerator: float | None, denominator: float | None) -> str:
    if numerator is None or denominator is None:
        return ""
    value = numerator / denominator
    return f"{value:.2f}x" if value < 10 else f"{value:,.0f}x"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} us"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.2f} s "


def aligned(lines: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        padded = map(str.rjust, cells, widths[1:], strict=True)
        yield "  ".join([name.ljust(widths[0]), *padded]).rstrip()
