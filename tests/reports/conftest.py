import pytest


@pytest.fixture(autouse=True)
def _within_one_day(midday):
    """Reports count by the day."""
