"""A reader's agent gets what the reader has now, and not what the replica remembers."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from terms_exchange.testing import Crawler, publish_terms
from tests.subscribers.conftest import TERMS, connect, read


@pytest.fixture
def signed_in(db, settings):
    settings.TERMS_EXCHANGE = {
        "SUBSCRIBER_SCOPES": lambda user: ["read:members"] if user.last_name == "Paid" else []
    }
    publish_terms(TERMS)
    reader = Client()
    reader.force_login(User.objects.create_user("ann", last_name="Paid"))
    return reader, Crawler()


@pytest.mark.parametrize("change", [{"last_name": "Lapsed"}, {"is_active": False}])
def test_a_reader_who_has_just_lost_access_can_delegate_none(signed_in, replica, change):
    reader, agent = signed_in
    token = connect(reader, agent)
    User.objects.update(**change)
    assert not connect(reader, agent)
    assert read(agent, token).status_code == 403


def test_a_new_token_works_at_once(signed_in, replica):
    reader, agent = signed_in
    assert read(agent, connect(reader, agent)).status_code == 200
