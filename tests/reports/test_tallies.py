from datetime import date

import pytest
from django.db import OperationalError
from django.db.models import Sum

from terms_exchange.models import Coverage, Tally
from terms_exchange.reports import traffic
from terms_exchange.reports.periods import Period
from terms_exchange.runtime import tallies
from terms_exchange.runtime.tallies import Outcome, Tallies

pytestmark = pytest.mark.django_db

# 08:00 UTC on 15 January 2027.
NOW = 1_800_000_000
DAY = 86_400
KNOWN = "https://known.example"


@pytest.fixture(autouse=True)
def _utc(settings):
    settings.TIME_ZONE = "UTC"


def outcome(operator="", section="/news/"):
    return Outcome(1, section, "signed", "receipted", operator=operator)


def save(*outcomes, now=NOW):
    """Count and flush as a new worker."""
    counts = Tallies(KNOWN.__eq__)
    for each in outcomes:
        counts.count(each, now)
    counts.flush(now)


def stored(facet):
    return dict(Tally.objects.filter(facet=facet).values_list("name").annotate(Sum("free")))


def test_workers_add_to_the_same_rows():
    for now in (NOW, NOW + 1, NOW + 3600):
        save(outcome(KNOWN), now=now)
    assert stored("hour") == {"8": 2, "9": 1}
    assert Tally.objects.get(facet="operator").free == 3


@pytest.mark.parametrize("use_tz", [True, False])
def test_days_and_hours_are_the_sites_own(settings, use_tz):
    settings.USE_TZ, settings.TIME_ZONE = use_tz, "Pacific/Marquesas"
    save(outcome())
    today = Period.ending(NOW, 1)
    assert traffic.by_day(today) == {date(2027, 1, 14): traffic.Counts(free=1)}
    assert traffic.by_hour(today)[22].free == 1


def test_a_request_counts_on_the_day_that_it_came_however_late_it_is_saved(settings):
    settings.TIME_ZONE = "Asia/Kathmandu"
    midnight = NOW + 10.25 * 3600
    counts = Tallies()
    for now in midnight - 0.1, midnight, midnight + 1:
        counts.count(outcome(), now)
        counts.count_referral(("SomeBot",), now)
        counts.count_page("SomeBot", "/news/a", now)
    counts.flush(midnight + 4)
    for now, hour, times in (midnight - 1, 23, 1), (midnight, 0, 2):
        day = Period.ending(now, 1)
        assert traffic.by_hour(day)[hour].free == traffic.referrals(day)["SomeBot"] == times
        assert Coverage.objects.get(day.rows).fetches == times


def test_strangers_are_limited_across_workers_and_displace_no_known_name(monkeypatch):
    monkeypatch.setattr(tallies, "MAX_STRANGERS", 2)
    for number in range(10):
        save(outcome(f"https://{number}.example"))
    save(outcome(KNOWN), outcome("SomeBot"), outcome("https://0.example"))
    assert stored("operator") == {
        "https://0.example": 2,
        "https://1.example": 1,
        "*": 8,
        KNOWN: 1,
        "SomeBot": 1,
    }


def test_a_flood_between_two_flushes_is_bounded_and_spares_known_names(monkeypatch):
    monkeypatch.setattr(tallies, "MAX_PENDING", 3)
    save(*(outcome(f"https://{number}.example") for number in range(20)), outcome(KNOWN))
    operators = stored("operator")
    assert (len(operators), operators["*"], operators[KNOWN]) == (5, 17, 1)


def stored_days():
    return set(Tally.objects.values_list("day", flat=True))


def test_old_days_go():
    for days_ago in (401, 400, *range(14, -1, -1)):
        save(outcome(), now=NOW - days_ago * DAY)
    assert (date(2027, 1, 15) - min(stored_days())).days == 400


def test_a_clock_that_leaps_years_ahead_deletes_nothing():
    for day in (-1, 0, 1000, 1001, 3000):
        save(outcome(), now=NOW + day * DAY)
    assert {date(2027, 1, 14), date(2027, 1, 15)} <= stored_days()


def test_a_day_that_is_over_keeps_its_busiest_sections_and_its_total(monkeypatch):
    monkeypatch.setattr(tallies, "MAX_SECTIONS", 2)
    save(*(outcome(section=f"/{n}/") for n in range(1, 6) for _ in range(n)))
    assert len(stored("section")) == 5
    for _ in range(2):
        save(now=NOW + DAY)
        assert stored("section") == {"/5/": 5, "/4/": 4, "*": 6}


def test_counts_outlast_a_failed_flush(monkeypatch):
    def fail(*args):
        raise OperationalError

    counts = Tallies()
    counts.count(outcome(), NOW)
    counts.count_referral(("SomeBot",), NOW)
    with monkeypatch.context() as patch:
        patch.setattr(Tally, "add", fail)
        with pytest.raises(OperationalError):
            counts.flush(NOW)
    counts.flush(NOW + DAY)
    assert stored("hour") == {"8": 1}
    assert traffic.referrals(Period.ending(NOW, 1)) == {"": 1, "SomeBot": 1}
