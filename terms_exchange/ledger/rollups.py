"""What the sealer sums as it goes, so that no report has to read the log."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from math import log

from django.conf import settings
from django.conf.urls.i18n import is_language_prefix_patterns_used
from django.utils.translation import get_language_from_path

from ..models import Coverage, Operator, Revenue
from ..models.fields import digest
from ..models.rollups import local_time
from ..protocol.columns import Columns, folder_of
from ..protocol.paths import encode_path
from ..protocol.receipts import is_payer
from ..protocol.terms import Purpose

# Anyone can make a wallet, so all payers share one name, which no operator or crawler can have.
PAYERS = "*payers"
# Every time zone's midnight falls on a multiple of this.
QUARTER_HOUR = 900
# Each day. An operator's further folders count as "/", and further strangers not at all.
MAX_FOLDERS = 20
MAX_STRANGERS_FOLDERS = 500
# A row with fewer pages says nothing, and is not kept once its day is over.
SWEEP_PAGES = 100
# A HyperLogLog of 1,024 one-byte registers: its standard error is about 3%.
_REGISTER_BITS = 10
_REGISTERS = 1 << _REGISTER_BITS
_RANK_BITS = 32

# An operator and a folder.
_Place = tuple[str, str]
_Fetches = Mapping[_Place, list[str]]


def roll_up(receipts: Iterable[Columns]) -> None:
    """Call this in the transaction that seals the receipts."""
    quarters: defaultdict[int, list[Columns]] = defaultdict(list)
    for receipt in receipts:
        if receipt.micros or receipt.purpose == Purpose.AGENT:
            quarters[receipt.issued_at // QUARTER_HOUR].append(receipt)
    days: defaultdict[date, list[Columns]] = defaultdict(list)
    for quarter, some in quarters.items():
        try:
            days[local_time(quarter * QUARTER_HOUR).date()] += some
        except (OverflowError, OSError, ValueError):
            # A damaged row must not hold up the rest. Verification will name it.
            continue
    for day, some in days.items():
        sold = Counter((_buyer(r), r.purpose, r.micros, r.currency) for r in some if r.micros)
        Revenue.add(day, {labels: [count] for labels, count in sold.items()})
        # A payer declared no purpose, so no sweep of its can contradict one.
        agents = [r for r in some if r.purpose == Purpose.AGENT and not is_payer(r.operator)]
        cover(day, [(r.operator, r.path) for r in agents])


def _buyer(receipt: Columns) -> str:
    return PAYERS if is_payer(receipt.operator) else receipt.operator


def cover(day: date, fetches: Iterable[tuple[str, str]]) -> None:
    """Note the (operator, path) pairs that agents fetched. The caller holds the log's head."""
    paths: defaultdict[_Place, list[str]] = defaultdict(list)
    # The sealer has no request to read the mount from. gunicorn takes it from the environment.
    mount = encode_path(settings.FORCE_SCRIPT_NAME or os.environ.get("SCRIPT_NAME", "")).rstrip("/")
    for operator, path in fetches:
        paths[operator, _folder_below(mount, path)].append(path)
    rows = _stored(day, paths)
    if new := {place: paths.pop(place) for place in paths.keys() - rows.keys()}:
        for place, some in (kept := _within_limits(day, new)).items():
            paths[place] += some
        # Folders past the limit were moved to "/", whose row may be there already.
        rows |= _stored(day, kept.keys() - new.keys() - rows.keys())
    changes = {}
    for place, some in paths.items():
        count, stored = rows.get(place, (0, bytes(_REGISTERS)))
        sketch = _with_pages(stored, some)
        changes[place] = len(some), min(_estimate(sketch), count + len(some)), sketch
    Coverage.add(day, changes)


def _folder_below(mount: str, path: str) -> str:
    """Return "/blog/fr/news/" for "/blog/fr/news/a": a mount or a language is no section."""
    rest = path.removeprefix(mount) if path.startswith(f"{mount}/") else path
    if is_language_prefix_patterns_used(settings.ROOT_URLCONF)[0] and get_language_from_path(rest):
        rest = rest[max(rest.find("/", 1), 0) :]
    return path.removesuffix(rest) + folder_of(rest)


def _stored(day: date, places: Iterable[_Place]) -> dict[_Place, tuple[int, bytes]]:
    rows = Coverage.objects.filter(key__in=[Coverage.key_of(day, place) for place in places])
    columns = rows.values_list("operator", "folder", "fetches", "sketch")
    return {(name, folder): (count, bytes(sketch)) for name, folder, count, sketch in columns}


def _within_limits(day: date, new: _Fetches) -> _Fetches:
    taken = set(Coverage.objects.filter(day=day).values_list("operator", "folder"))
    folders = Counter(operator for operator, _ in taken)
    strangers: set[str] = set()
    if len(taken) + len(new) > MAX_STRANGERS_FOLDERS:
        known = set(Operator.objects.filter(known=True).values_list("url", flat=True))
        strangers = {name for name, _ in [*taken, *new] if is_url(name) and name not in known}
    room = MAX_STRANGERS_FOLDERS - sum(folders[name] for name in strangers)
    kept: defaultdict[_Place, list[str]] = defaultdict(list)
    for (operator, folder), paths in sorted(new.items(), key=lambda item: -len(item[1])):
        place = operator, folder if folders[operator] < MAX_FOLDERS else "/"
        if place not in taken:
            if operator in strangers and (room := room - 1) < 0:
                continue
            taken.add(place)
            folders[operator] += 1
        kept[place] += paths
    return kept


def is_url(name: str) -> bool:
    """Tell an operator that signs from a named crawler."""
    return name.startswith("https://")


def _with_pages(sketch: bytes, paths: list[str]) -> bytes:
    registers = bytearray(sketch)
    for path in set(paths):
        rest, register = divmod(digest(path), _REGISTERS)
        rank = _RANK_BITS + 1 - (rest % (1 << _RANK_BITS)).bit_length()
        registers[register] = max(registers[register], rank)
    return bytes(registers)


def _estimate(sketch: bytes) -> int:
    """Follows Flajolet, Fusy, Gandouet and Meunier, "HyperLogLog" (2007), figure 3."""
    empty = sketch.count(0)
    if empty and (linear := _REGISTERS * log(_REGISTERS / empty)) <= 2.5 * _REGISTERS:
        return round(linear)
    harmonic = sum(sketch.count(rank) / (1 << rank) for rank in range(_RANK_BITS + 2))
    return round(0.7213 / (1 + 1.079 / _REGISTERS) * _REGISTERS**2 / harmonic)
