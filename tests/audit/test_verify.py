"""`terms-exchange verify` names the first bad entry, whatever was done to the log."""

import json

import pytest

from terms_exchange.audit import parallel
from terms_exchange.cli import main
from terms_exchange.ledger.export import json_lines
from terms_exchange.ledger.selection import Selection
from terms_exchange.ledger.signing import public_keys
from terms_exchange.models import LogHead, VoucherUse
from terms_exchange.testing import Crawler
from tests.support.logs import as_text, exported, rechain, resign

WHOLE, DAMAGED, USAGE, PARTIAL = range(4)


@pytest.fixture
def log(crawler):
    """Six entries, of which the second and the fifth are paid."""
    for n in range(1, 7):
        paid = {"purpose": "train-ai", "voucher": crawler.voucher("0.002")}
        crawler.get(f"/news/{n}", **(paid if n in (2, 5) else {"purpose": "research"}))
    return exported()


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return str(tmp_path / name)

    return save


@pytest.fixture
def verify(save, capsys):
    def verify(log, *options):
        keys = save("keys.json", public_keys().as_json())
        file = save("log.jsonl", log if isinstance(log, str) else as_text(log))
        code = main(["verify", file, *options, "--keys", keys])
        return code, "".join(capsys.readouterr())

    return verify


def extract(**selection):
    return "".join(json_lines(Selection(**selection), LogHead.load()))


def edit_receipt(log):
    header, _, signature = log[3]["receipt"].split(".")
    log[3]["receipt"] = f"{header}.{log[4]['receipt'].split('.')[1]}.{signature}"


def swap(log):
    log[2], log[3] = log[3], log[2]


def swap_and_renumber(log):
    swap(log)
    log[2]["index"], log[3]["index"] = 2, 3


def lie(index, **claims):
    def tamper(log):
        resign(log[index], **claims)
        rechain(log)

    return tamper


def bill_twice(log):
    log.insert(5, dict(log[2]))
    resign(log[5], jti="another")
    rechain(log)


def rechain_without_the_key(log):
    checkpoint = log[-1]
    swap(log)
    rechain(log)
    log[-1] = checkpoint


VOUCHER = {"method": "voucher", "iss": "https://crawler.example/issuer", "jti": "x"}
TAMPERING = {
    "edited receipt": (edit_receipt, 3, "signature does not verify"),
    "edited hash": (lambda log: log[4].update(hash="0" * 64), 4, "hash does not follow"),
    "edited evidence": (lambda log: log[4]["evidence"].update(base="x"), 4, "evidence"),
    "removed": (lambda log: log.pop(3), 3, "missing"),
    "swapped": (swap, 2, "out of place"),
    "swapped and renumbered": (swap_and_renumber, 2, "hash does not follow"),
    "cut head": (lambda log: log.__delitem__(slice(1, 3)), 1, "missing"),
    "cut first line": (lambda log: log.pop(0), 1, "starts the log"),
    "cut tail": (lambda log: log.__delitem__(slice(5, 7)), 5, "missing"),
    "cut checkpoint": (lambda log: log.__delitem__(slice(5, None)), 5, "no closing checkpoint"),
    "entry after the checkpoint": (lambda log: log.append(log[6]), 7, "starts the log"),
    "chain redone": (rechain_without_the_key, 6, "not the one that was signed"),
    "another path": (lie(3, path="/members/a"), 3, "for the path '/news/3'"),
    "another purpose": (lie(3, purpose="train-ai"), 3, "for the purpose 'research'"),
    "another method": (lie(3, method="POST"), 3, "for the method"),
    "another origin": (lie(3, iss="https://elsewhere.example"), 3, "for the origin"),
    "another operator": (lie(3, operator="https://other.example"), 3, "name the operator"),
    "another time": (lie(3, iat=1_000_000_000), 3, "receipt's time"),
    "a higher price": (lie(2, price={"amount": "9", "currency": "USD"}), 2, "voucher is for"),
    "a price on a free page": (
        lie(3, price={"amount": "9", "currency": "USD"}, payment=VOUCHER),
        3,
        "offers no voucher",
    ),
    "evidence used twice": (bill_twice, 5, "already backs entry 2"),
}


def test_an_untouched_log_is_whole_and_its_evidence_unconfirmed(log, verify):
    code, text = verify(log)
    assert code == WHOLE
    assert text.startswith("Whole: 6 receipts, under the checkpoint of 20")
    assert "6 receipts with a signed request, unconfirmed" in text


@pytest.mark.parametrize("name", TAMPERING)
def test_the_first_bad_entry_is_named(log, verify, name):
    tamper, index, reason = TAMPERING[name]
    tamper(log)
    code, text = verify(log)
    assert code == DAMAGED
    assert text.startswith(f"Damaged at entry {index}:")
    assert reason in text


@pytest.mark.parametrize(
    ("text", "index"), [(lambda log: as_text(log[:5])[:-200], 4), (lambda log: "", 1)]
)
def test_a_file_cut_mid_line(log, verify, text, index):
    assert verify(text(log))[1].startswith(f"Damaged at entry {index}: its line is cut short")


def test_a_file_saved_on_windows_is_whole(log, verify):
    assert verify("\ufeff" + as_text(log).replace("\n", "\r\n") + "\r\n")[0] == WHOLE


def test_all_cores_find_the_same_entry(log, verify, monkeypatch):
    monkeypatch.setattr(parallel, "BATCH_SIZE", 1)
    monkeypatch.setattr("terms_exchange.cli.verify.all_cores", lambda: 2)
    assert verify(log)[0] == WHOLE
    edit_receipt(log)
    assert verify(log)[1].startswith("Damaged at entry 3:")


@pytest.mark.parametrize("form", [lambda log: log[-1]["checkpoint"], lambda log: log[-1], as_text])
def test_a_log_extends_a_checkpoint_however_that_was_saved(log, crawler, verify, save, form):
    saved = save("saved", form(log))
    crawler.get("/news/7", purpose="research")
    code, text = verify(exported(), "--checkpoint", saved)
    assert (code, "It extends the checkpoint" in text) == (WHOLE, True)


def test_a_rewrite_by_the_site_shows_only_against_a_saved_checkpoint(log, crawler, verify, save):
    saved = save("saved", log[-1])
    crawler.get("/news/7", purpose="research")
    log = exported()
    lie(3, status=203)(log)
    assert verify(log)[0] == WHOLE
    assert verify(log, "--checkpoint", saved)[1].startswith(
        "Damaged at entry 6: the log up to here"
    )
    del log[3:7]
    rechain(log)
    assert verify(log, "--checkpoint", saved)[1].startswith("Damaged at entry 4: the log ends")


def test_evidence_is_confirmed_only_by_the_operators_own_keys(log, crawler, verify, save):
    own = save("own.json", crawler.key.public_jwks())
    assert "6 receipts with a signed request, confirmed" in verify(log, "--operator-keys", own)[1]

    Crawler("https://other.example").get("/news/7", purpose="research")
    named = f"https://crawler.example={own}"
    assert (
        "1 receipt with a signed request, unconfirmed"
        in verify(exported(), "--operator-keys", named)[1]
    )

    # The site pins a key of its own making, and sends a request in the operator's name.
    Crawler().get("/news/8", purpose="research")
    assert verify(exported())[0] == WHOLE
    code, text = verify(exported(), "--operator-keys", named)
    assert code == DAMAGED
    assert text.startswith("Damaged at entry 8: the evidence does not back the receipt: its key")


@pytest.mark.parametrize(
    "selection", [{"charged": True}, {"path": "/news/"}, {"after": 2}, {"until": 4}]
)
def test_an_extract_is_partial_even_if_it_has_every_entry(log, verify, selection):
    code, text = verify(extract(**selection))
    assert (code, text.split(":")[0]) == (PARTIAL, "Partial")


def test_a_filtered_export_is_still_checked_entry_by_entry(log, verify):
    paid = [json.loads(line) for line in extract(charged=True).splitlines()]
    resign(paid[2], path="/members/a")
    assert verify(paid)[1].startswith("Damaged at entry 5:")


def test_a_range_may_have_no_gap(log, verify):
    lines = extract(after=1, until=4).splitlines(keepends=True)
    assert verify("".join(lines[:3] + lines[4:]))[1].startswith("Damaged at entry 4:")


def test_an_incremental_pull_is_whole_from_the_last_one(log, crawler, verify, save):
    crawler.get("/news/7", purpose="research")
    rest = exported("--after", 6)
    assert verify(rest, "--checkpoint", save("first", as_text(log)))[0] == WHOLE
    assert verify(log, save("rest", as_text(rest)))[1].startswith("Whole: 7 receipts")
    assert verify(log, save("again", as_text(log)))[0] == DAMAGED


def test_ranges_that_follow_on_are_whole(log, crawler, verify, save):
    first = extract(until=4)
    crawler.get("/news/7", purpose="research")
    log = exported()
    assert verify(first + extract(after=4))[1].startswith("Whole: 7 receipts")
    assert "it stops at entry 5" in verify(first + extract(after=4, until=5))[1]

    # The first range's checkpoint holds for the entries that came after it.
    lie(6, status=203)(log)
    start = {"after": 4, "hash": log[4]["hash"]}
    assert verify(first + as_text([start, *log[5:]]))[1].startswith("Damaged at entry 6:")
    del log[6:8]
    rechain(log)
    assert "it stops at entry 5" in verify(first + as_text([start, *log[5:]]))[1]


@pytest.mark.parametrize(
    ("until", "after", "code"),
    [(None, 5, PARTIAL), (None, 6, PARTIAL), (4, 4, PARTIAL), (None, 4, DAMAGED), (3, 4, DAMAGED)],
)
def test_filtered_pulls_follow_on_from_where_the_last_one_looked(
    log, crawler, verify, until, after, code
):
    first = extract(charged=True, until=until)
    crawler.get("/news/7", purpose="train-ai", voucher=crawler.voucher("0.002"))
    exported()
    assert verify(first + extract(charged=True, after=after))[0] == code


def test_a_filtered_pull_must_start_at_the_last_ones_checkpoint(log, verify):
    rest = extract(charged=True, after=6).replace(log[6]["hash"], log[5]["hash"])
    assert verify(extract(charged=True) + rest)[1].startswith("Damaged at entry 6:")


def test_a_voucher_pays_for_one_entry(crawler, verify):
    voucher = crawler.voucher("0.002")
    for path in "/news/a", "/news/b":
        crawler.get(path, purpose="train-ai", voucher=voucher)
        VoucherUse.objects.all().delete()
    code, text = verify(exported())
    assert (code, text.split(":")[0], "its payment already" in text) == (
        DAMAGED,
        "Damaged at entry 2",
        True,
    )


def test_vouchers_are_confirmed_only_by_the_issuers_own_keys(log, crawler, verify, save):
    own = save("own.json", crawler.issuer.key.public_jwks())
    assert "Unconfirmed: 2 voucher payments" in verify(log)[1]
    code, text = verify(log, "--issuer-keys", f"{crawler.issuer.url}/={own}")
    assert (code, "voucher" in text) == (WHOLE, False)

    # The site registers a key of its own making, and writes a voucher in the issuer's name.
    forger = Crawler()
    forger.get("/news/7", purpose="train-ai", voucher=forger.voucher("0.002"))
    code, text = verify(exported(), "--issuer-keys", own)
    assert (code, text.split(":")[0]) == (DAMAGED, "Damaged at entry 7")
    assert "its voucher is not signed" in text


def test_receipts_on_their_own(log, verify):
    assert verify(f"{log[1]['receipt']}\n{log[2]['receipt']}")[0] == WHOLE
    edit_receipt(log)
    code, text = verify(f"{log[1]['receipt']}\n{log[3]['receipt']}\n")
    assert (code, text.split(":")[0]) == (DAMAGED, "Damaged at receipt 2")


def test_a_file_that_is_no_checkpoint_is_a_usage_error(log, verify, save):
    code, text = verify(log, "--checkpoint", save("saved", log[1]["receipt"]))
    assert (code, "holds no checkpoint" in text) == (USAGE, True)
