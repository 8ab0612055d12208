import pytest

from benchmarks.wallets.__main__ import main, table
from benchmarks.wallets.applications import DJANGO, FLASK, OURS, THEIRS
from benchmarks.wallets.cases import CASES


@pytest.mark.own_servers
def test_the_wallets_benchmark_runs(capsys):
    main(["--runs", "1", "--requests", "2"])
    printed = capsys.readouterr().out
    assert all(f"| {case.name} |" in printed for case in CASES)


def test_each_side_is_set_against_its_own_framework_and_a_prepaid_page_against_a_payment():
    ours, theirs = {DJANGO: 100e-6, OURS: 400e-6}, {FLASK: 200e-6, THEIRS: 1200e-6}
    run = {case.name: ours | theirs if case.is_shared else ours for case in CASES}
    printed = table([run])
    assert "| A 402 | 300 | 1,000 | 0.30 (0.30 to 0.30) | 0.50 | yes |" in printed
    assert "| A prepaid page | 300 | 1,000 | 0.30 (0.30 to 0.30) | 0.25 | no |" in printed
