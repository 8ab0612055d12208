"""The paywall helpers. This module is also the URLconf."""

from time import time

import pytest
from asgiref.sync import async_to_sync
from django.http import HttpResponse
from django.template import TemplateSyntaxError, engines
from django.template.response import TemplateResponse
from django.test import AsyncClient, Client
from django.urls import path
from django.views import View
from django.views.decorators.cache import cache_control, cache_page

from terms_exchange.models import AddressList
from terms_exchange.models import Crawler as NamedCrawler
from terms_exchange.paywall import PaywallMixin, paywall
from terms_exchange.testing import Crawler, publish_terms, receipt_of
from tests.gate.test_caches import AUTH, GATE, HOLDS
from tests.site.views import STORY, TEASER

SCOPE = "read:members"
TERMS = """
    Version: 1
    Payment: voucher https://settle.example/
    Path: /
    Unsigned: allow
    Purpose: search allow
    Purpose: agent allow
    Purpose: research charge 0.01 USD/request
"""
LOAD = "{% load cache terms_paywall %}"
WALL = '{% paywall "read:members" %}The full story.{% else %}A teaser.{% endpaywall %}'


def template(text):
    return engines["django"].from_string(LOAD + text)


def story(request):
    return HttpResponse(STORY)


def teaser(request):
    return HttpResponse(TEASER)


async def async_story(request):
    return story(request)


async def async_teaser(request):
    return teaser(request)


def lazily(text):
    return lambda request: TemplateResponse(request, template(text))


async def async_tag(request):
    return lazily(WALL)(request)


async def nobody(request):
    return False


class Story(PaywallMixin, View):
    paywall_scope = SCOPE

    def get(self, request):
        return story(request)

    def teaser(self, request):
        return teaser(request)


class AsyncStory(Story):
    async def get(self, request):
        return story(request)


cached = cache_page(60)
walled = paywall(SCOPE, teaser=teaser)
WALLED = {
    "plain": walled(story),
    "cache-outside": cached(walled(story)),
    "cache-inside": paywall(SCOPE, teaser=cached(teaser))(cached(story)),
    "async-cache-outside": cached(walled(async_story)),
    "async-cache-inside": paywall(SCOPE, teaser=cached(async_teaser))(cached(async_story)),
    "async-teaser": paywall(SCOPE, teaser=async_teaser)(story),
    "lazy-cache-outside": cached(walled(lazily(STORY.decode()))),
    "lazy-cache-inside": walled(cached(lazily(STORY.decode()))),
    "public": cache_control(public=True, s_maxage=60)(walled(story)),
    "mixin": cached(Story.as_view()),
    "async-mixin": cached(AsyncStory.as_view()),
    "tag": cached(lazily(WALL)),
    "async-tag": cached(async_tag),
}
OTHERS = {
    "login": paywall(SCOPE)(story),
    "nobody": paywall(SCOPE, reader_test=nobody)(story),
    "search": paywall(SCOPE, teaser=teaser, allow_search=True)(story),
    "two": lazily(WALL + WALL.replace(SCOPE, "read:archive")),
    "free": cached(story),
}
urlpatterns = [path(name, view) for name, view in (WALLED | OTHERS).items()]


@pytest.fixture(autouse=True)
def agent(db, settings):
    settings.ROOT_URLCONF = __name__
    publish_terms(TERMS)
    return Crawler()


@pytest.fixture
def reader(django_user_model):
    client = Client()
    client.force_login(django_user_model.objects.create_user("ann"))
    return client


def for_reader(agent, page, scope=SCOPE):
    return agent.get(page, purpose="agent", delegation=agent.delegation(scope))


@pytest.mark.parametrize("name", WALLED)
def test_no_cache_gives_one_visitors_page_to_another(settings, agent, reader, name):
    page = f"/{name}"
    for stack in HOLDS.values():
        settings.MIDDLEWARE = stack
        subscriber = Client()
        subscriber.cookies = reader.cookies
        anonymous = [Client().get(page)]
        paid = agent.get(page, purpose="research", voucher=agent.voucher("0.01"))
        anonymous.append(Client().get(page))
        delegated = for_reader(agent, page)
        anonymous.append(Client().get(page))
        subscribed = subscriber.get(page)
        anonymous.append(Client().get(page))
        search = agent.get(page, purpose="search")

        assert {each.content for each in (paid, delegated, subscribed)} == {STORY}
        assert {each.content for each in (*anonymous, search)} == {TEASER}
        assert receipt_of(paid)["price"]["amount"] == "0.01"
        assert receipt_of(delegated)["sub"] == "reader-1"
        assert receipt_of(search) is None
        for each in (paid, delegated, subscribed, search, *anonymous):
            cache_control = each["Cache-Control"].removesuffix(", no-transform")
            assert cache_control in ("private", "private, no-store")


@pytest.mark.parametrize("name", ["cache-inside", "async-cache-inside", "async-mixin", "async-tag"])
def test_it_holds_under_asgi(settings, reader, name):
    settings.MIDDLEWARE = HOLDS["between"]
    subscriber = AsyncClient()
    subscriber.cookies = reader.cookies
    for client, body in [(subscriber, STORY), (AsyncClient(), TEASER), (subscriber, STORY)]:
        response = async_to_sync(client.get)(f"/{name}")
        assert (response.content, response["Cache-Control"]) == (body, "private")


def test_other_pages_are_still_cached(client):
    client.get("/plain")
    assert client.get("/free")["Cache-Control"] == "max-age=60"


def test_with_no_teaser_the_answer_is_the_login_page(client, agent, reader):
    assert client.get("/login?a=b").url == "/accounts/login/?next=/login%3Fa%3Db"
    response = for_reader(agent, "/login", "read:archive")
    assert (response.status_code, receipt_of(response)) == (302, None)
    assert reader.get("/login").content == STORY


def test_the_sites_own_test_judges_people_and_not_agents(settings, agent, reader):
    assert reader.get("/nobody").status_code == 403
    assert for_reader(agent, "/nobody").content == STORY
    settings.TERMS_EXCHANGE = {"READER_TEST": lambda request: request.user.is_staff}
    assert {reader.get(page).content for page in ("/plain", "/mixin", "/tag")} == {TEASER}


@pytest.mark.parametrize("page", ["/login", "/mixin"])
def test_an_agent_gets_past_login_required_middleware(settings, client, agent, page):
    settings.MIDDLEWARE = [*AUTH, "django.contrib.auth.middleware.LoginRequiredMiddleware", GATE]
    assert for_reader(agent, "/free").status_code == 302
    assert for_reader(agent, page).content == STORY
    assert client.get(page).content != STORY


def test_search_is_let_in_only_on_request_and_with_proof(client, agent):
    stranger = Crawler("https://stranger.example", approved=False)
    assert agent.get("/search", purpose="search").content == STORY
    assert agent.get("/search", purpose="agent").content == TEASER
    assert stranger.get("/search", purpose="search").content == TEASER

    listed = AddressList.objects.create(
        url="https://find.example/addresses.json", networks=["192.0.2.0/24"], fetched_at=time()
    )
    NamedCrawler.objects.create(name="Findbot", purpose="search", addresses_url=listed.url)

    def visit(page, address):
        return client.get(page, headers={"User-Agent": "Findbot/1"}, REMOTE_ADDR=address).content

    assert visit("/search", "192.0.2.1") == STORY
    assert visit("/search", "198.51.100.1") == TEASER
    assert visit("/plain", "192.0.2.1") == TEASER


def test_a_page_that_is_partly_unlocked_gets_a_receipt(agent):
    response = for_reader(agent, "/two")
    assert response.content == STORY + TEASER
    assert receipt_of(response)


@pytest.mark.parametrize(("reader", "shown"), [("yes", "in"), ("no", ""), ("misspelt", "")])
def test_the_tag_takes_the_sites_answer_for_people(rf, reader, shown):
    page = template(f"{{% paywall reader={reader} %}}in{{% endpaywall %}}")
    assert page.render({"yes": True, "no": False}, rf.get("/")) == shown


def test_the_tag_refuses_to_be_cached_in_a_fragment(rf):
    page = template("{% cache 60 page %}{% include part %}{% endcache %}")
    with pytest.raises(TemplateSyntaxError, match="Move it inside"):
        page.render({"part": template(WALL)}, rf.get("/"))


def test_misuse_is_named():
    with pytest.raises(TypeError, match="one scope or none"):
        paywall(story)
    for arguments in ('"a" "b"', '"a" redaer=x'):
        with pytest.raises(TemplateSyntaxError, match="Each argument is optional"):
            template(f"{{% paywall {arguments} %}}{{% endpaywall %}}")
    with pytest.raises(ValueError, match="needs the request"):
        template(WALL).render()
