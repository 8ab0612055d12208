"""The benchmarks run, with tiny counts. They check each status and receipt themselves."""

import pytest

from benchmarks import interfaces
from benchmarks.gate import __main__ as gate
from benchmarks.gate.cases import CASES
from benchmarks.gate.tables import comparison
from tests.support.fixtures import skip_if_missing

pytestmark = pytest.mark.own_servers


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ("--setups sqlite --parts process", ["in process, WSGI", "in process, ASGI"]),
        ("--setups sqlite --parts loopback --interfaces wsgi --concurrency 2", ["concurrency 2"]),
        ("--setups postgresql --parts connections", ["| WSGI, CONN_MAX_AGE=0 |", "| ASGI |"]),
        ("--parts together --interfaces wsgi", ["Receipts/s", "| gunicorn |"]),
        ("--parts sealing --interfaces asgi", ["sealing alone", "| uvicorn | `--follow` |"]),
    ],
)
def test_the_gate_benchmark_runs(options, titles, capsys):
    with skip_if_missing():
        gate.main(f"--runs 1 --scale 0.001 {options}".split())
    printed = capsys.readouterr().out
    assert all(title in printed for title in titles)


def test_the_interfaces_benchmark_runs(capsys):
    interfaces.main(["--runs", "1", "--rules", "10"])
    assert "| An edit, until another worker enforces it |" in capsys.readouterr().out


def test_speed_ups_are_of_the_added_time_and_their_mean_leaves_out_readers():
    def runs(case):
        added = case.paper / 2 if case.signed else 50
        latency = {"passthrough": 1e-3, "gate": 1e-3 + added * 1e-4}
        return [{"unit": 1e-4, "latency": latency | {"baseline": 1e-3 + 3 * added * 1e-4}}]

    table = comparison([runs(case) for case in CASES])
    assert "| Identity only | 84 | 0.84 (0.84 to 0.84) | 1.68 | 0.84 | 2.00x | 2.52 |" in table
    assert "| Geometric mean of the signed rows |  |  |  |  | 2.00x |  | 3.00x |" in table
