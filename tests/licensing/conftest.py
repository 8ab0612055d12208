from io import StringIO

import pytest
from django.core.management import call_command

from terms_exchange.models import Origin
from terms_exchange.payments import registry
from terms_exchange.payments.contract import Instructions, Step
from terms_exchange.publishing.licences import set_licence
from terms_exchange.publishing.publisher import default_origin, publish
from tests.admin.terms.conftest import ann, bob
from tests.payments.coupons.method import Coupons

__all__ = ["ann", "bob"]

PAGE = "/terms/licensing/"


class EuroCoupons(Coupons):
    def takes(self, currency):
        return currency == "EUR"

    def instructions(self, example):
        steps = [Step("Buy <one>.", f"buy {example.page_url}")]
        return Instructions(
            "Coupons", steps, {**example._asdict(), "sites": Origin.objects.count()}
        )


@pytest.fixture
def coupons(monkeypatch):
    """The site's only way to pay takes euros."""
    monkeypatch.setattr(registry, "_methods", {})
    monkeypatch.setattr(registry, "offer_keys", set(registry.offer_keys))
    registry.register(EuroCoupons)


@pytest.fixture
def run_import(db, tmp_path):
    def run(text, *options, licence=None):
        (tmp_path / "terms.txt").write_text(text)
        if licence is not None:
            (tmp_path / "licence.txt").write_bytes(licence)
            options += (f"--licence={tmp_path / 'licence.txt'}",)
        output = StringIO()
        call_command("terms_import", str(tmp_path / "terms.txt"), *options, stdout=output)
        return output.getvalue()

    return run


def publish_licence(text, origin=None):
    origin = origin or default_origin()
    return publish(origin, lambda: set_licence(origin, text))


def data_of(client, url=PAGE, **options):
    response = client.get(url, HTTP_ACCEPT="application/json", **options)
    assert response.status_code == 200
    return response.json()


def file_of(lines):
    return "Version: 1\n" + lines.replace("; ", "\n")
