"""Three months of a news site's receipts, really signed, and kept on disk for the next run.

The cache holds what requests record and the site's key, so it outlasts changes to the schema.
"""

import json
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import NamedTuple

from tqdm import tqdm

from terms_exchange.protocol import jws
from terms_exchange.protocol.botauth import read_signed_request, sign_request
from terms_exchange.protocol.components import Message
from terms_exchange.protocol.encoding import sha256_b64
from terms_exchange.protocol.intent import Intent
from terms_exchange.protocol.keys import PrivateKey
from terms_exchange.protocol.money import Price
from terms_exchange.protocol.receipts import Charge, receipt_claims, sign_receipt
from terms_exchange.protocol.terms import Purpose, Use
from terms_exchange.protocol.tokens import VOUCHER_TYPE, TokenIssuer, read_voucher

CACHE = Path(__file__).resolve().parents[1] / ".bench"
SITE = "https://news.example"
DAY = 24 * 3600
DAYS = 92
START = 1_782_864_000  # 2026-07-01, UTC
END = START + DAYS * DAY

# Busiest first, here and in SECTIONS.
OPERATORS = [f"https://crawler-{rank:02}.example" for rank in range(1, 41)]
PURPOSES = dict(zip(Purpose, (55, 25, 15, 4.9, 0.1), strict=True))
SECTIONS = [
    *("news/world", "news/politics", "sport/football", "business/markets", "news/local"),
    *("opinion", "premium/analysis", "culture/film", "technology", "sport/tennis", "science"),
    *("culture/books", "health", "travel", "business/companies", "food", "culture/music"),
    *("premium/reports", "environment", "education", "sport/cycling", "weather", "money"),
    *("property", "podcasts", "letters", "obituaries", "puzzles", "jobs", "corrections"),
]
# Sections that take a third of the traffic on these days, and none on the others.
EVENTS = {"live/budget": range(2, 5), "live/election": range(42, 49), "live/storm": range(88, 90)}
# An operator that takes half of the traffic on these days, and none on the others.
BURST_OPERATOR, BURST_DAYS = "https://backfill.example", range(60, 66)
PRICE = Price.parse("0.002", "USD")

_WORDS = [
    *("council", "river", "market", "vote", "school", "harbour"),
    *("energy", "court", "season", "report", "city", "bank"),
]


class Traffic(NamedTuple):
    """`size` receipts in order of time."""

    size: int

    @property
    def folder(self):
        return CACHE / f"traffic-{self.size}"

    @property
    def key_file(self):
        return self.folder / "site-key.json"

    @property
    def key(self):
        return PrivateKey.parse(self.key_file.read_bytes())

    def rows(self):
        """Yield [receipt, base, signature, key]: the arguments of `ledger.log.record`."""
        with (self.folder / "recorded.jsonl").open() as file:
            yield from map(json.loads, file)

    def prepare(self):
        """Sign the receipts, unless they are cached."""
        done = self.folder / "recorded.jsonl"
        if not done.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            requests = _Requests()
            self.key_file.write_text(json.dumps(requests.site_key.as_json()))
            with (unfinished := done.with_suffix(".part")).open("w") as file:
                for number in tqdm(range(self.size), "Signing", disable=None, leave=False):
                    row = requests.recorded(START + (END - START) * number / self.size)
                    file.write(json.dumps(row) + "\n")
            unfinished.rename(done)
        return self


class _Requests:
    def __init__(self):
        self.random = Random(0)
        self.site_key = self._new_key()
        self.issuer = TokenIssuer("https://settle.example", self._new_key())
        self.keys = {operator: self._new_key() for operator in [*OPERATORS, BURST_OPERATOR]}
        self.operator_weights = _zipf(len(OPERATORS), 1.8)
        self.section_weights = _zipf(len(SECTIONS), 1.3)
        self.intents = [Intent(purpose, Use.REFERENCE) for purpose in PURPOSES]
        self.intent_headers = {intent: intent.header() for intent in self.intents}

    def recorded(self, now):
        # A slow view records its receipt after later requests have, so time is not quite in order.
        now = max(START, now - self.random.expovariate(1 / 2))
        day = int(now - START) // DAY
        operator, path = self._operator(day), self._path(day)
        [intent] = self.random.choices(self.intents, PURPOSES.values())
        headers, charge = {"Access-Intent": self.intent_headers[intent]}, None
        if path.startswith("/premium/") or intent.purpose == Purpose.ARCHIVE:
            headers["Access-Payment"], charge = self._voucher(operator, now)
        key = self.keys[operator]
        headers |= sign_request(
            Message.for_url("GET", SITE + path, headers), key, operator, now=now
        )
        message = Message.for_url("GET", SITE + path, headers)
        signed = read_signed_request(message)
        # Made a moment ago, so verifying it would only slow the preparation down.
        signed.key = key.public
        claims = receipt_claims(
            signed.signatory,
            message,
            intent=intent,
            terms_id="5f1c0a9d3b7e2c48",
            admitted_at=now,
            status=200,
            digest=sha256_b64(path.encode()),
        )
        return sign_receipt(claims, self.site_key, charge), *signed.evidence

    def _new_key(self):
        return PrivateKey(self.random.randbytes(32))

    def _operator(self, day):
        if day in BURST_DAYS and self.random.random() < 1 / 2:
            return BURST_OPERATOR
        return self.random.choices(OPERATORS, cum_weights=self.operator_weights)[0]

    def _path(self, day):
        [section] = self.random.choices(SECTIONS, cum_weights=self.section_weights)
        for event, days in EVENTS.items():
            if day in days and self.random.random() < 1 / 3:
                section = event
        # Most requests are for the last few days' articles.
        published = 1000 + day - int(self.random.expovariate(1 / 5))
        article = published * 20 + self.random.randrange(20)
        slug = "-".join(_WORDS[article // step % len(_WORDS)] for step in (1, 7, 53, 311))
        return f"/{section}/{article}/{slug}/"

    def _voucher(self, operator, now):
        token = self.issuer.voucher(site=SITE, operator=operator, value=PRICE, now=now)
        voucher = read_voucher(jws.read(token, VOUCHER_TYPE).claims)
        return token, Charge(PRICE, {"method": "voucher", "iss": voucher.issuer, "jti": voucher.id})


def _zipf(count, exponent):
    return list(accumulate(rank**-exponent for rank in range(1, count + 1)))
