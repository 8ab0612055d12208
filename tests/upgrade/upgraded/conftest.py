"""These tests run on the database that a release left. Each one's changes are rolled back."""

import json
from types import SimpleNamespace

import pytest
from django.conf import settings

from ..actors import manage
from ..populate import at

if not hasattr(settings, "INSTALLED_CMS"):
    # ../test_upgrade.py runs them.
    collect_ignore_glob = ["*"]
elif not settings.INSTALLED_CMS:
    collect_ignore = ["test_pages.py"]


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """Upgrade, ten seconds after the release served its last request."""
    with at("2026-03-10T12:00:10Z"):
        with django_db_blocker.unblock():
            manage("check")
            manage("migrate")
        yield


@pytest.fixture(autouse=True)
def _database(db):
    pass


@pytest.fixture
def folder():
    return settings.FOLDER


@pytest.fixture
def kept(folder):
    return SimpleNamespace(**json.loads((folder / "kept.json").read_text()))
