import signal
import sys
from contextlib import ExitStack

import pytest

from terms_exchange.checks.redis import ACL_RULES
from terms_exchange.stores import open_store
from tests.stores.conftest import NOW, claim
from tests.support.servers import HOST, Redis, free_port, wait_until

from .conftest import problems


@pytest.fixture
def use_redis(redis_server, settings):
    def use(**alias):
        given = redis_server.settings()
        given["CACHES"]["terms"].update(alias)
        settings.CACHES, settings.TERMS_EXCHANGE = given["CACHES"], given["TERMS_EXCHANGE"]

    return use


def test_a_stock_redis_passes(use_redis):
    use_redis()

    assert problems() == {}


@pytest.mark.parametrize("alias", ["default", "undefined"])
def test_an_alias_that_is_not_redis(settings, alias):
    settings.TERMS_EXCHANGE = {"REDIS": alias}

    assert "django_redis.cache.RedisCache" in problems()["E010"].hint


@pytest.mark.parametrize(
    "alias",
    [
        {"BACKEND": "django.core.cache.backends.redis.RedisCache", "OPTIONS": {}},
        {"LOCATION": ""},
        {"LOCATION": "127.0.0.1"},
    ],
)
def test_a_redis_alias_that_cannot_be_used(use_redis, alias):
    use_redis(**alias)

    assert list(problems()) == ["E010"]


def test_the_extra_is_not_installed(settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "django_redis.cache", None)
    monkeypatch.delitem(sys.modules, "terms_exchange.stores.redis", raising=False)
    settings.TERMS_EXCHANGE = {"REDIS": "default"}

    message = problems()["E010"]

    assert "import of django_redis" in message.msg
    assert '"redis" extra' in message.hint


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"SOCKET_CONNECT_TIMEOUT": 0.5},
        {"SOCKET_TIMEOUT": 5, "SOCKET_CONNECT_TIMEOUT": 0.5},
        {"SOCKET_TIMEOUT": 0.5, "SOCKET_CONNECT_TIMEOUT": 5},
    ],
)
def test_no_short_timeout(use_redis, options):
    use_redis(OPTIONS=options)

    assert "SOCKET_TIMEOUT" in problems()["E011"].hint


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_a_redis_that_evicts(use_redis, redis_server, policy):
    redis_server.client.config_set("maxmemory-policy", policy)
    redis_server.client.execute_command("ACL SETUSER default -config")
    use_redis()

    message = problems()["E012"]

    assert policy in message.msg
    assert "noeviction" in message.hint


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_a_redis_that_is_down_does_not_stop_a_deployment(use_redis, redis_server, fate):
    use_redis()
    redis_server.send_signal(fate)

    found = problems()

    assert list(found) == ["W013"]
    assert not found["W013"].is_serious()


@pytest.mark.parametrize("setting", [("maxmemory", 1), ("min-replicas-to-write", 1)])
def test_a_redis_that_takes_no_writes_for_now_only_warns(use_redis, redis_server, setting):
    redis_server.client.config_set(*setting)
    use_redis()

    assert list(problems()) == ["W013"]


def assert_the_store_works():
    store = open_store()
    store.maintain(0)
    assert [claim(store), claim(store)] == ["claimed", "replayed"]
    assert store.add("a", 2, expires=NOW + 60, now=NOW) == 2
    store.maintain(NOW + 600)
    assert claim(store, now=NOW + 1) == "replayed"


@pytest.fixture
def use_acl(use_redis, redis_server):
    def use(rules, password="secret"):
        redis_server.client.execute_command("ACL SETUSER site reset on >secret", *rules)
        use_redis(LOCATION=f"redis://site:{password}@{HOST}:{redis_server.port}/1")

    return use


def test_the_acl_in_the_hint_is_enough(use_acl):
    use_acl(ACL_RULES.split())

    assert problems() == {}
    assert_the_store_works()


def test_an_acl_that_lacks_anything_is_an_error_that_names_it(use_acl):
    rules = ACL_RULES.split()
    for lacking in rules:
        use_acl(rule for rule in rules if rule != lacking)

        cause = lacking[1:] if lacking.startswith("+") else "key"
        assert cause in problems()["E015"].msg.lower()


def test_a_wrong_password(use_acl):
    use_acl(ACL_RULES.split(), password="wrong")

    assert "password" in problems()["E015"].msg


@pytest.mark.own_servers
@pytest.mark.usefixtures("redis_server")
def test_a_cluster_works_at_the_node_that_has_the_keys_and_is_an_error_elsewhere(settings):
    def use(node, database=0):
        given = node.settings()
        given["CACHES"]["terms"]["LOCATION"] = f"redis://{HOST}:{node.port}/{database}"
        settings.CACHES, settings.TERMS_EXCHANGE = given["CACHES"], given["TERMS_EXCHANGE"]

    with ExitStack() as stack:
        bus_ports = free_port(), free_port()
        owner, other = nodes = [
            stack.enter_context(Redis("--cluster-enabled", "yes", "--cluster-port", port))
            for port in bus_ports
        ]
        owner.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        other.client.execute_command("CLUSTER", "MEET", HOST, owner.port, bus_ports[0])
        wait_until(
            lambda: all(node.client.cluster("INFO")["cluster_state"] == "ok" for node in nodes),
            "the cluster",
        )

        use(owner)
        assert problems() == {}
        assert_the_store_works()

        use(owner, database=1)
        assert "cluster mode" in problems()["E015"].msg

        use(other)
        assert f"{HOST}:{owner.port}" in problems()["E014"].msg
