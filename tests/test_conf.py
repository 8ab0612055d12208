from dataclasses import dataclass

import pytest
from django.apps import apps
from django.core.checks.registry import CheckRegistry
from django.core.exceptions import ImproperlyConfigured

from terms_exchange.conf import AppSettings, Config, config, positive, text


@pytest.mark.parametrize("name", ["REDIS", "RATE_LIMIT", "READER_TEST", "DISCOVERY"])
def test_none_means_the_default(settings, name):
    settings.TERMS_EXCHANGE = {name: None}
    assert config() == Config()


def test_discovery_is_a_dict(settings):
    settings.TERMS_EXCHANGE = {"DISCOVERY": ["10.0.0.0/8"]}
    with pytest.raises(ImproperlyConfigured, match="DISCOVERY in TERMS_EXCHANGE is not a dict"):
        config()


@dataclass(frozen=True)
class Shop:
    name: str
    tills: int = 1

    def __post_init__(self):
        if self.name == "kiosk" and self.tills > 1:
            raise ValueError("a kiosk has one till")


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.setattr(apps.get_app_config("auth"), "terms_settings", "SHOP", raising=False)
    return AppSettings("SHOP", Shop, {"NAME": text, "TILLS": positive}, check_id="shop.E001")


def test_an_app_reads_its_own_key(settings, shop):
    assert shop.get() is None

    settings.TERMS_EXCHANGE = {"SHOP": {"NAME": "corner", "TILLS": None}}

    assert shop.get() == Shop("corner", 1)
    assert shop.check() == []
    assert config() == Config()


@pytest.mark.parametrize(
    ("given", "problem", "hint"),
    [
        ("corner", "SHOP in TERMS_EXCHANGE is not a dict", "Make it one"),
        ({}, "lacks SHOP.NAME", "Set it"),
        ({"NAME": "corner", "TILS": 2}, "unknown key, SHOP.TILS", "Use SHOP.TILLS."),
        ({"NAME": 5}, "SHOP.NAME in TERMS_EXCHANGE cannot be used: it must be a", "Correct it"),
        ({"NAME": "kiosk", "TILLS": 2}, "a kiosk has one till", "Correct it"),
    ],
)
def test_a_bad_setting_of_an_app_is_named(settings, shop, given, problem, hint):
    settings.TERMS_EXCHANGE = {"SHOP": given}

    checks = CheckRegistry()
    checks.register(shop.check)

    [message] = checks.run_checks()

    assert (message.id, problem in message.msg, hint in message.hint) == ("shop.E001", True, True)
    with pytest.raises(ImproperlyConfigured, match=problem):
        shop.get()


def test_the_key_of_an_app_that_is_not_installed(settings):
    settings.TERMS_EXCHANGE = {"SHOP": {"NAME": "corner"}}
    with pytest.raises(ImproperlyConfigured, match=r"unknown key, SHOP.*INSTALLED_APPS"):
        config()
