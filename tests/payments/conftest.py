import pytest
from django.db import connection

from terms_exchange.payments import registry
from tests.billing.conftest import at
from tests.gate.conftest import ask, send

from .coupons.models import Coupon

__all__ = ["ask", "at", "send"]


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    """What a test registers is forgotten when it ends."""
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    monkeypatch.setattr(registry, "offer_keys", set(registry.offer_keys))


@pytest.fixture(scope="module")
def coupon_table(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), connection.schema_editor() as editor:
        editor.create_model(Coupon)
    yield
    with django_db_blocker.unblock(), connection.schema_editor() as editor:
        editor.delete_model(Coupon)
