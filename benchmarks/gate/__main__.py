"""Measure what the gate adds to a request, against the paper and a baseline of stock parts."""

from argparse import ArgumentParser
from contextlib import nullcontext
from functools import partial
from itertools import product
from math import ceil
from statistics import median, quantiles
from time import perf_counter

from ..measure import machine, markdown_table
from ..sites import call
from ..traffic import Traffic
from .cases import CASES
from .handlers import GATE, MIDDLEWARE, PASSTHROUGH
from .setups import SERVERS, SETUPS, Setups
from .tables import against_the_paper, comparison, side_by_side

# Requests of each case, to each handler, in each run.
IN_PROCESS = {"WSGI": 200, "ASGI": 40}
ONE_AT_A_TIME = 20
CONCURRENT = 96
AT_ONCE, SUSTAINED = 32, 1500
# Receipts in each run.
BACKLOG = 10_000

ALL, OURS = list(MIDDLEWARE), [PASSTHROUGH, GATE]
CONNECTIONS = [
    ("WSGI, persistent connections", "WSGI", True),
    ("WSGI, CONN_MAX_AGE=0", "WSGI", False),
    ("ASGI", "ASGI", False),
]
ASGI_CONNECTIONS = {
    "sqlite": "Under ASGI, the baseline opens a SQLite connection for each request.",
    "postgresql": "Under ASGI, the baseline uses Django's psycopg pool.",
}


class Bench:
    def __init__(self, options, setups):
        self.options, self.setups = options, setups

    def process(self, setup):
        with self.setups.site(setup) as site:
            for interface in self.options.interfaces:
                results = self._in_process(site, interface, ALL, IN_PROCESS[interface])
                _show(f"{SETUPS[setup]}, in process, {interface}", comparison(results))
                _note_connections(setup, interface)

    def loopback(self, setup):
        with self.setups.site(setup) as site:
            for interface in self.options.interfaces:
                with site.serving(interface):
                    for concurrency in self.options.concurrency:
                        count = self._scaled(ONE_AT_A_TIME if concurrency == 1 else CONCURRENT)
                        plan = concurrency, ALL, self.options.runs, max(count, concurrency)
                        results = call(
                            site, "benchmarks.gate.timing.over_loopback", site.port, *plan
                        )
                        title = f"{SETUPS[setup]}, {site.server}, concurrency {concurrency}"
                        _show(title, comparison(results, concurrent=concurrency > 1))
                        _note_connections(setup, interface)

    def connections(self, setup):
        results = {name: [[] for _ in CASES] for name, _, _ in CONNECTIONS}
        with self.setups.site(setup) as site:
            # The ways take turns, so that a busy spell of the disk falls on them all.
            for _, (name, interface, kept) in product(range(self.options.runs), CONNECTIONS):
                plan = interface, kept, OURS, 1, self._scaled(IN_PROCESS[interface])
                found = call(site, "benchmarks.gate.timing.in_process", *plan)
                for runs, [run] in zip(results[name], found, strict=True):
                    runs.append(run)
        _show(f"{SETUPS[setup]}, connections, in process", against_the_paper(results))

    def together(self, setup):
        if setup != "postgresql":
            return
        plan, rows = (AT_ONCE, self.options.runs, max(self._scaled(SUSTAINED), AT_ONCE)), []
        with self.setups.site(setup) as site:
            for interface in self.options.interfaces:
                site.arguments = [f"--threads={AT_ONCE}"] if interface == "WSGI" else []
                with site.serving(interface):
                    rates = call(site, "benchmarks.gate.timing.throughput", site.port, *plan)
                rows.append([site.server, *(f"{rate:,.0f}" for rate in rates)])
        table = markdown_table(["One worker of", "Pages/s with no gate", "Receipts/s"], rows)
        _show(f"PostgreSQL with Redis, {AT_ONCE} signed searches at once", table)

    def flatness(self, setup):
        sizes, results = [(10, 0), (self.options.rules, 0)], {}
        if self.options.receipts:
            sizes.append((10, Traffic(self.options.receipts).prepare().size))
        for rules, receipts in sizes:
            with self.setups.site(setup, rules) as site:
                if receipts:
                    call(site, "benchmarks.in_site.load", receipts)
                name = f"{rules:,} rules, {receipts:,} receipts"
                results[name] = self._in_process(site, "WSGI", OURS, IN_PROCESS["WSGI"])
        _show(f"{SETUPS[setup]}, flatness, in process, WSGI", side_by_side(results))

    def sealing(self, setup):
        if setup != "postgresql":
            return
        plan, rows = (self.options.runs, self._scaled(BACKLOG)), []
        with self.setups.site(setup) as site:
            rates = call(site, "benchmarks.gate.sealing.rates", *plan)
            for interface in self.options.interfaces:
                for sealer, pace, running in (
                    ("The worker", "steady", nullcontext),
                    ("The worker", "flat_out", nullcontext),
                    ("`--follow`", "flat_out", partial(self.setups.following, site)),
                ):
                    with running(), site.serving(interface):
                        step = f"benchmarks.gate.sealing.{pace}"
                        idle, busy, rate = call(site, step, site.port, *plan)
                    cuts = zip(_percentiles(idle), _percentiles(busy), strict=True)
                    cells = [f"{rate:,.0f}", f"{len(busy):,}", *map(" / ".join, cuts)]
                    rows.append([site.server, sealer, *cells])
        speeds = [f"{pick(rates):,.0f}" for pick in (median, min, max)]
        headings = ["Receipts/s, median", "Slowest run", "Fastest run", "Target"]
        _show("PostgreSQL, sealing alone", markdown_table(headings, [[*speeds, "10,000"]]))
        headings = ["Server", "Sealer", "Receipts/s", "Readers", "Median", "99th percentile"]
        _show("PostgreSQL, readers without / with sealing", markdown_table(headings, rows))

    def _in_process(self, site, interface, names, count):
        plan = interface, True, names, self.options.runs, self._scaled(count)
        return call(site, "benchmarks.gate.timing.in_process", *plan)

    def _scaled(self, count):
        return ceil(count * self.options.scale)


PARTS = ("process", "loopback", "connections", "together", "flatness", "sealing")


def _percentiles(seconds):
    cuts = quantiles(seconds, n=100, method="inclusive")
    return [f"{cuts[nth - 1] * 1000:.2f} ms" for nth in (50, 99)]


def _show(title, table):
    print(f"\n### {title}\n\n{table}", flush=True)


def _note_connections(setup, interface):
    if interface == "ASGI":
        print(ASGI_CONNECTIONS[setup])


def main(arguments=None):
    parser = ArgumentParser(prog="python -m benchmarks.gate", description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--setups", nargs="+", choices=SETUPS, default=SETUPS, help="sealing needs postgresql")
    add("--interfaces", nargs="+", choices=SERVERS, default=SERVERS, type=str.upper)
    add("--concurrency", nargs="+", type=int, default=[1, 32], help="over loopback")
    add("--synchronous", choices=["FULL", "NORMAL"], default="FULL", help="for SQLite")
    add("--runs", type=int, default=5)
    add("--scale", type=float, default=1, help="multiplies the requests and receipts in each run")
    add("--rules", type=int, default=10_000, help="for flatness")
    add("--receipts", type=int, default=0, help="for flatness: 1000000 takes minutes to load")
    options = parser.parse_args(arguments)
    start = perf_counter()
    print(f"{machine()} SQLite has WAL and synchronous={options.synchronous}.")
    with Setups(options.synchronous) as setups:
        bench = Bench(options, setups)
        for part in options.parts:
            for setup in options.setups:
                getattr(bench, part)(setup)
    print(f"\nTook {perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
