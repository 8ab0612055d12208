import signal

from tests.conftest import TERMS_FILE
from tests.support.bot import Bot, send
from tests.support.servers import Site, wait_until

STORY = "/news/story"


def test_a_hung_redis_refuses_crawlers_spares_readers_and_is_used_again(redis_server):
    bot = Bot()
    # Long enough that only the hang runs into it.
    settings = redis_server.settings(timeout=2)
    with Site(settings=settings, terms=TERMS_FILE.read_text(), setup=bot.register) as site:

        def is_serving():
            return bot.get(site, STORY).status == 200

        wait_until(is_serving, "the first receipt")
        used = bot.headers(site, STORY)
        assert send(site, STORY, used).status == 200

        redis_server.send_signal(signal.SIGSTOP)

        refused = bot.get(site, STORY)
        assert (refused.outcome, refused.headers["Retry-After"]) == ("store-unavailable", "1")
        assert send(site, STORY).status == 200
        assert send(site, "/.well-known/terms.txt").status == 200

        redis_server.send_signal(signal.SIGCONT)

        wait_until(is_serving, "service to resume")
        assert send(site, STORY, used).outcome == "replayed"
