from terms_exchange.contrib.subscribers.models import Connection
from tests.admin.staff import send, text_of

from .conftest import PAGE, read, token_in


def test_a_reload_shows_the_same_token_until_it_is_revoked(reader, agent):
    form, choice = reader.get(PAGE), {"operator": agent.operator.pk}
    token = token_in(send(reader, form, **choice))
    assert token_in(send(reader, form, **choice)) == token
    assert Connection.objects.count() == 1
    assert read(agent, token).status_code == 200

    Connection.objects.all().delete()
    refused = send(reader, form, **choice)
    assert "has made a token already" in text_of(refused)
    assert not Connection.objects.exists()
    assert token_in(send(reader, refused)) not in (None, token)
