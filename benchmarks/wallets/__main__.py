"""Measure what payments add to a request, beside the x402 package's Flask middleware."""

import json
from argparse import ArgumentParser
from importlib.metadata import version
from statistics import median

from ..gate.cases import OPERATOR, OPERATOR_KEY, SITE
from ..gate.setups import GateSite, demo_database
from ..measure import machine, markdown_table
from ..sites import call
from .applications import BARE, OURS, THEIRS
from .cases import CASES, TERMS, X402
from .facilitator import NETWORK, PAY_TO, InstantFacilitator

HEADINGS = ["Case", "Added, µs", "Added by x402, µs", "Ratio (range)", "Bar", "Met"]


def table(runs):
    def added(case, site):
        return [run[case.name][site] - run[case.name][BARE[site]] for run in runs]

    rows = []
    for case in CASES:
        ours, theirs = added(case, OURS), added(case if case.is_shared else X402, THEIRS)
        row = [case.name, *(f"{median(each) * 1e6:,.0f}" for each in (ours, theirs))]
        if min(theirs) <= 0:
            rows.append([*row, "in the noise", f"{case.bar:.2f}", "unknown"])
            continue
        ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
        ratio = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        rows.append([*row, ratio, f"{case.bar:.2f}", "yes" if median(ratios) <= case.bar else "no"])
    bare = " and ".join(
        f"{name} takes {median(run[X402.name][name] for run in runs) * 1e6:,.0f} µs"
        for name in BARE.values()
    )
    return (
        f"{markdown_table(HEADINGS, rows)}\n\nBare, {bare}. The rows that x402's middleware cannot "
        "serve are set against its payment. The goal for a wallet payment is 0.50."
    )


def _prepare(site):
    site.manage("terms_import", "-", "--origin", SITE, input=TERMS)
    keys = site.folder / "operator.jwks"
    keys.write_text(json.dumps(OPERATOR_KEY.public_jwks()))
    site.manage("terms_trust", "operator", OPERATOR, "--jwks", keys, "--rate-limit", "100000000")
    site.manage("terms_account", OPERATOR, "--currency=USD", "--top-up=100000")


def main(arguments=None):
    parser = ArgumentParser(prog="python -m benchmarks.wallets", description=__doc__)
    add = parser.add_argument
    add("--synchronous", choices=["FULL", "NORMAL"], default="FULL", help="for SQLite")
    add("--runs", type=int, default=5)
    add("--requests", type=int, default=100, help="of each case, to each site, in each run")
    options = parser.parse_args(arguments)
    print(f"{machine()} SQLite has WAL and synchronous={options.synchronous}.")
    print(f"x402 {version('x402')}, Flask {version('flask')}.\n", flush=True)
    with InstantFacilitator() as facilitator, demo_database(options.synchronous) as database:
        wallets = {"FACILITATOR": facilitator.url, "NETWORK": NETWORK, "PAY_TO": PAY_TO}
        settings = {
            "ROOT_URLCONF": "benchmarks.wallets.urls",
            "TERMS_EXCHANGE": {"WALLETS": wallets},
        }
        with GateSite(database=database, settings=settings, setup=_prepare) as site:
            runs = call(site, "benchmarks.wallets.timing.measure", options.runs, options.requests)
    print(table(runs))


if __name__ == "__main__":
    main()
