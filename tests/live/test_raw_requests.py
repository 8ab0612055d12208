"""Paths and headers as real servers hand them to Django."""

import random
import socket
from http.client import HTTPResponse

import pytest

from tests.conftest import TERMS_FILE
from tests.site.views import STORY
from tests.support.bot import Bot, send
from tests.support.servers import HOST, PATIENCE, Site

pytestmark = pytest.mark.own_servers

# The test site's last route answers them all.
SPELLINGS = [
    "/members/a%",
    "/members/a%c0",
    "/members/a%2Fb",
    "/members/%7e%c3%a9",
    "/members/a;b=c",
    "/members/a%0Ab",
    "/members/a%00",
    "/members/a%3Fb",
    "/members",
    "//members/story/",
    "/members//story/",
    "/%2Fmembers/story/",
    "/%6dembers/",
    "/members%2Fstory/",
    "/free/../members/story/",
    "/free/%2e%2e/members/story/",
    "/./members/story/",
    "/members/../free/",
    "/members/story?x=1",
    "/members/story?x=%c0&y=/news/",
]
SIGNED_HEADERS = [
    "Signature",
    "Signature-Input",
    "Signature-Agent",
    "Access-Intent",
    "Access-Payment",
    "Access-Delegation",
]
OTHER_HEADERS = ["Accept", "Host", "Cookie", "Range", "User-Agent", "If-None-Match"]
bot = Bot()


def serve(server, **options):
    def register(site):
        bot.register(site, "--rate-limit=100000")

    return Site(server, terms=TERMS_FILE.read_text(), setup=register, **options)


@pytest.fixture(scope="module", params=["gunicorn", "uvicorn"])
def site(request):
    with serve(request.param) as site:
        yield site


def assert_gated(site, signed, sent=None, headers=None):
    """The client signs the target `signed`; the server gets `sent`, and the proxy's `headers`."""
    sent, headers = sent or signed, headers or {}

    def declare(purpose):
        return send(site, sent, bot.headers(site, signed, purpose) | headers)

    assert send(site, sent, headers).outcome == "signature-required", signed
    assert declare("train-ai").outcome == "purpose-denied", signed
    served = declare("search")
    assert served.body == STORY, signed
    assert served.receipt["path"] == signed.partition("?")[0]


@pytest.mark.parametrize("target", SPELLINGS)
def test_each_spelling_is_gated_and_its_signature_verifies(site, target):
    assert_gated(site, target)


def test_a_signature_holds_for_its_own_spelling_alone(site):
    headers = bot.headers(site, "/members/a/b")

    assert send(site, "/members/a%2Fb", headers).outcome == "signature-invalid"


def test_the_log_verifies_with_every_spelling_in_it(site):
    assert all(bot.get(site, target).receipt for target in SPELLINGS)

    assert "whole" in site.manage("terms_log", "verify").lower()


def test_an_absolute_target_is_gated_where_it_is_routed(site):
    target = f"{site.url}/members/story"
    if site.server == "uvicorn":
        assert send(site, target).status == 404
    else:
        assert_gated(site, "/members/story", target)


@pytest.mark.parametrize(
    ("server", "options"),
    [
        ("gunicorn", {"settings": {"FORCE_SCRIPT_NAME": "/paper"}}),
        ("uvicorn", {"settings": {"FORCE_SCRIPT_NAME": "/paper"}}),
        ("uvicorn", {"arguments": ["--root-path=/paper"]}),
    ],
)
def test_a_site_behind_a_proxy_that_strips_its_mount(server, options):
    with serve(server, **options) as site:
        for target in SPELLINGS:
            assert_gated(site, "/paper" + target, target)
        assert b"Path: /paper/members/" in send(site, "/.well-known/terms.txt").body


def test_a_mount_from_gunicorns_script_name_header():
    with serve("gunicorn") as site:
        for target in SPELLINGS:
            assert_gated(site, "/x" + target, headers={"SCRIPT_NAME": "/x"})


def status_of(site, target, headers):
    """Send bytes that `http.client` would refuse to."""
    lines = [b"GET %s HTTP/1.1" % target, *(b"%s: %s" % pair for pair in headers.items())]
    with socket.create_connection((HOST, site.port), timeout=PATIENCE) as link:
        link.sendall(b"\r\n".join([*lines, b"", b""]))
        with HTTPResponse(link) as response:
            response.begin()
            return response.status


def paid_request(site):
    headers = bot.headers(site, "/news/story", "train-ai", voucher=bot.voucher(site))
    headers["Host"] = f"{HOST}:{site.port}"
    return {name.encode(): value.encode() for name, value in headers.items()}


def junk(seed, value):
    """Yield bad values for a header: whole ones, and `value` with bytes put into it."""
    yield from [b"", b"\x00", b"\xff\xfe", b"\xc0", "é☃".encode(), b'"', b"a=(", b"9" * 8100]
    yield from [b"text/html;a*=unknown''%41", b"text/html;q=nan", b"text/html;q=x"]
    chance = random.Random(seed)
    for allowed in [range(0x21, 0x7F), range(0x80, 0x100)] * 10:
        at = chance.randint(0, len(value))
        yield value[:at] + bytes(chance.choices(allowed, k=chance.randint(1, 4))) + value[at:]


@pytest.mark.parametrize("name", SIGNED_HEADERS)
def test_junk_in_a_signed_header_is_refused_and_spends_nothing(site, name):
    headers = paid_request(site)
    # Cut short, so that no insertion can leave it valid.
    start = headers.get(name.encode(), b"")[:-4]

    for value in junk(name, start):
        status = status_of(site, b"/news/story", headers | {name.encode(): value})
        assert 400 <= status < 500, value

    assert status_of(site, b"/news/story", headers) == 200


@pytest.mark.parametrize("name", OTHER_HEADERS)
@pytest.mark.parametrize("target", [b"/news/story", b"/members/story", b"/.well-known/terms.txt"])
def test_junk_in_any_other_header_is_no_server_error(site, name, target):
    for value in junk(name, b"text/html;q=0.5;charset*=utf-8''%41"):
        assert status_of(site, target, paid_request(site) | {name.encode(): value}) < 500, value


@pytest.mark.parametrize("target", [b"/members/\xff", "/members/é".encode(), b"/members/a?\xc0"])
def test_raw_bytes_in_the_target_are_refused(site, target):
    assert 400 <= status_of(site, target, paid_request(site)) < 500
