"""Turning the runs of the seven cases into tables."""

from itertools import zip_longest
from statistics import geometric_mean, median
from typing import NamedTuple

from ..measure import markdown_table
from .cases import CASES
from .handlers import BASELINE, GATE, PASSTHROUGH

MEAN = "Geometric mean of the signed rows"


class Added(NamedTuple):
    """What a handler adds to the passthrough: the median of the runs, and their range in V."""

    microseconds: float
    units: float
    least: float
    most: float

    @classmethod
    def of(cls, runs, name, measure="latency"):
        seconds = [run[measure][name] - run[measure][PASSTHROUGH] for run in runs]
        units = [each / run["unit"] for each, run in zip(seconds, runs, strict=True)]
        return cls(median(seconds) * 1e6, median(units), min(units), max(units))

    def cells(self):
        spread = f"{self.least:.2f} to {self.most:.2f}"
        return [f"{self.microseconds:,.0f}", f"{self.units:.2f} ({spread})"]


def comparison(results, *, concurrent=False):
    """Under concurrency, latency is mostly queueing, so the speed-ups go by throughput."""
    measure = "busy" if concurrent else "latency"
    ours = [Added.of(runs, GATE, measure) for runs in results]
    stock = [Added.of(runs, BASELINE, measure).units for runs in results]
    papers = [case.paper for case in CASES]
    columns = {"Case": [*(case.name for case in CASES), MEAN]}
    if concurrent:
        waits = [Added.of(runs, GATE) for runs in results]
        columns["Latency added, µs (V)"] = [f"{w.microseconds:,.0f} ({w.units:.1f})" for w in waits]
        columns["Requests/s: passthrough, ours, baseline"] = list(map(_throughput, results))
    kind = "Time added to a request" if concurrent else "Added"
    columns[f"{kind}, µs"], columns["In V (range)"] = zip(*map(Added.cells, ours), strict=True)
    columns |= {
        "Paper, V": [f"{paper:g}" for paper in papers],
        "Target, V": [f"{int(paper * 50 + 1e-9) / 100:.2f}" for paper in papers],
        "Speed-up": _ratios(papers, [each.units for each in ours]),
        "Baseline, V": [f"{units:.2f}" for units in stock],
        "Speed-up over it": _ratios(stock, [each.units for each in ours]),
    }
    every = [run for runs in results for run in runs]
    unit = median(run["unit"] for run in every) * 1e6
    passthrough = median(run["latency"][PASSTHROUGH] for run in every) * 1e6
    return f"{_table(columns)}\n\nV is {unit:.0f} µs. The passthrough takes {passthrough:,.0f} µs."


def against_the_paper(results_by_name):
    """One row for each set of results: what each case adds, and the signed cases' mean speed."""
    papers, rows = [case.paper for case in CASES], []
    for name, results in results_by_name.items():
        added = [Added.of(runs, GATE) for runs in results]
        speed = _ratios(papers, [each.units for each in added])[-1]
        rows.append([name, *(f"{each.microseconds:,.0f}" for each in added), speed])
    return markdown_table(["Added, µs", *(case.name for case in CASES), "Against the paper"], rows)


def side_by_side(results_by_name):
    """Set each set of results against the first."""
    columns, first = {"Case": [*(case.name for case in CASES), MEAN]}, None
    for name, results in results_by_name.items():
        added = [Added.of(runs, GATE) for runs in results]
        units = [each.units for each in added]
        columns[name] = ["{} µs, {} V".format(*each.cells()) for each in added]
        if first:
            columns[f"{name}: against the first"] = _ratios(units, first)
        first = first or units
    return _table(columns)


def _throughput(runs):
    names = PASSTHROUGH, GATE, BASELINE
    return " / ".join(f"{1 / median(run['busy'][name] for run in runs):,.0f}" for name in names)


def _ratios(these, those):
    """A ratio for each case, then the signed cases' mean. A cost lost in the noise has none."""
    ratios = [a / b if min(a, b) > 0 else None for a, b in zip(these, those, strict=True)]
    signed = [ratio for ratio, case in zip(ratios, CASES, strict=True) if case.signed]
    ratios.append(geometric_mean(signed) if all(signed) else None)
    return [f"{ratio:.2f}x" if ratio else "in the noise" for ratio in ratios]


def _table(columns):
    return markdown_table(list(columns), zip_longest(*columns.values(), fillvalue=""))
