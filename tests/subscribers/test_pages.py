import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from terms_exchange.contrib.subscribers import connections
from terms_exchange.contrib.subscribers.models import Connection
from terms_exchange.models import Operator, Origin
from terms_exchange.testing import Crawler
from tests.gate.test_caches import HOLDS

from .conftest import PAGE, connect, read, token_in


def revoke_url():
    return f"{PAGE}{Connection.objects.get().pk}/revoke/"


def test_the_token_is_shown_once_and_kept_nowhere(settings, reader, agent):
    settings.MIDDLEWARE = HOLDS["between"]
    response = reader.post(PAGE, {"operator": agent.operator.pk})
    token = token_in(response)
    assert "no-store" in response["Cache-Control"]
    page = reader.get(PAGE).text
    assert revoke_url() in page
    kept = response.headers, response.cookies, Session.objects.get().get_decoded(), page
    assert token not in f"{kept} {Connection.objects.values().get()}"


def test_by_default_nothing_is_granted(settings, reader, agent):
    settings.TERMS_EXCHANGE = {}
    for response in reader.get(PAGE), reader.post(PAGE, {"operator": agent.operator.pk}):
        assert "no access that an agent could use" in response.text
    assert not Connection.objects.exists()


def test_no_token_is_issued_that_the_gate_would_refuse(settings, reader, agent):
    settings.ALLOWED_HOSTS = ["*"]
    assert "not accepting agents" in reader.post(PAGE, {"operator": agent.operator.pk}).text
    Origin.objects.update(url="https://news.example")
    token = connect(reader, agent)
    agent.site = "https://news.example"
    assert read(agent, token).status_code == 200


def test_only_approved_operators_are_offered(reader, agent):
    stranger = Crawler("https://stranger.example", approved=False).operator
    for choice in (stranger.pk, "x", "\0", 10**30, ""):
        page = reader.post(PAGE, {"operator": choice}).text
        assert 'errorlist"' in page
        assert agent.operator.url in page
        assert stranger.url not in page
    assert not Connection.objects.exists()


def test_connections_are_capped_and_expired_ones_do_not_count(monkeypatch, reader, agent, token):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 1)
    assert "Revoke one first" in reader.post(PAGE, {"operator": agent.operator.pk}).text
    Connection.objects.update(expires_at=timezone.now())
    assert "No agent is connected" in reader.get(PAGE).text
    assert connect(reader, agent)


@pytest.mark.usefixtures("token")
def test_only_its_reader_sees_or_revokes_a_connection(client, admin_client, reader):
    url = revoke_url()
    assert client.get(PAGE).url.startswith("/accounts/login/")
    assert client.get(client.post(url).url).url.startswith("/accounts/login/")
    assert "No agent is connected" in admin_client.post(url, follow=True).text
    assert reader.get(url).url == PAGE
    assert Connection.objects.exists()
    assert "No agent is connected" in reader.post(url, follow=True).text


@pytest.mark.usefixtures("token")
def test_csrf_applies_even_without_its_middleware(ann, agent):
    client = Client(enforce_csrf_checks=True)
    client.force_login(ann)
    for url in (PAGE, revoke_url()):
        assert client.post(url, {"operator": agent.operator.pk}).status_code == 403


@pytest.mark.parametrize("standing", ["approved", "new", "revoked"])
@pytest.mark.parametrize("scopes", [["read:members"], ["read:other"], []])
def test_an_agent_is_shown_as_connected_only_if_the_gate_lets_it_in(
    reader, agent, token, granted, standing, scopes
):
    Operator.objects.update(standing=standing)
    granted[:] = scopes
    page, works = reader.get(PAGE).text, read(agent, token).status_code == 200
    assert works == (standing == "approved" and scopes == ["read:members"])
    assert ("Connected" in page, "Not working." in page) == (works, not works)
    assert revoke_url() in page
