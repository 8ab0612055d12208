import re
from urllib.parse import unquote, urljoin

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from terms_exchange.protocol.paths import Matcher, encode_path, normalize_pattern
from terms_exchange.protocol.terms import Action, Block, Purpose, Rule, Unsigned

from .strategies import joined, passing


def governing(patterns, path, **options):
    """Return the patterns that a path must pass. Each block demands a scope named after it."""
    blocks = [
        Block(each, rules={Purpose.SEARCH: Rule(Action.ALLOW, scopes=frozenset([each]))})
        for each in patterns
    ]
    block = Matcher(blocks, **options).match(path)
    return block.rules[Purpose.SEARCH].scopes if block else set()


def naive_longest(patterns, path):
    def matches(pattern):
        pieces = (re.escape(unquote(piece)) for piece in pattern.removesuffix("$").split("*"))
        regex = ".*".join(pieces) + (r"\Z" if pattern.endswith("$") else "")
        return any(re.match(regex, each) for each in (path, path.removesuffix("/") + "/"))

    found = list(filter(matches, patterns))
    return {pattern for pattern in found if len(pattern) == max(map(len, found))}


def naive(patterns, path):
    path = re.sub("/+", "/", path)
    spellings = {path, urljoin("http://h", path).removeprefix("http://h")}
    if any(pattern.endswith("$") for pattern in patterns):
        spellings |= {each.removesuffix("/") or "/" for each in spellings}
    return set().union(*(naive_longest(patterns, each) for each in spellings))


PATTERNS = passing(normalize_pattern, joined(*"ab//*$.é", max_size=4).map("/".__add__))
PATHS = joined(*"aab//$*.é", "/../", max_size=7).map("/".__add__)


@settings(max_examples=400)
@given(st.lists(PATTERNS, unique=True, max_size=12), st.lists(PATHS, min_size=4, max_size=8))
def test_the_matcher_agrees_with_trying_every_pattern(patterns, paths):
    for path in paths:
        assert governing(patterns, path) == naive(patterns, path)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *((path, {"/members/"}) for path in ("/members", "//members//a", "/members/a%", "members")),
        ("/membership", set()),
        ("/MEMBERS/a", set()),
        ("/members/free/a", {"/members/free/"}),
        ("/members/free/../a", {"/members/", "/members/free/"}),
        ("/other/../members/a", {"/members/"}),
        ("/members/../other", {"/members/"}),
        ("/x/a.pdf", {"/*.pdf$"}),
        ("/x/a.pdf/", {"/*.pdf$"}),
        ("/x/a.pdfs", set()),
        ("/files/a.pdf", {"/files/", "/*.pdf$"}),
        ("/café/a", {"/caf%C3%A9/"}),
    ],
)
def test_match(path, expected):
    patterns = ["/members/", "/members/free/", "/*.pdf$", "/files/", "/caf%C3%A9/"]
    assert governing(patterns, path) == expected


@pytest.mark.parametrize("path", ["/MEMBERS/a", "/mémbers/a", "/members /a", "/mem\u200bbers/a"])
def test_spellings_that_a_case_blind_database_finds(path):
    assert governing(["/", "/members/"], path, ignore_case=True) == {"/", "/members/"}


def test_many_wildcards_do_not_backtrack():
    block = Block("/" + "*a" * 300 + "b$", Unsigned.DENY)
    assert Matcher([block]).match("/" + "a" * 8000) is None


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("/a/%62/", "/a/b/"),
        ("/café/%c3%a9", "/caf%C3%A9/%C3%A9"),
        ("**.pdf$", "/*.pdf$"),
        ("/%2a/$/100%", "/%2A/%24/100%25"),
    ],
)
def test_one_spelling(text, pattern):
    assert normalize_pattern(text) == pattern == normalize_pattern(pattern)


@settings(max_examples=400)
@given(
    joined("/", "/", "*", "a", "%61", "%2F", "%2A", "$"), st.lists(PATHS, min_size=6, max_size=8)
)
def test_a_pattern_is_refused_or_matches_what_it_did_as_written(text, paths):
    try:
        pattern = normalize_pattern(text)
    except ValueError:
        return
    # As in robots.txt, an escaped slash is not a slash.
    written = text.replace("%2F", "%252F")
    for path in (re.sub("/+", "/", path) for path in ["/", "/a", "/a/", "/a/a", *paths]):
        assert bool(naive_longest([pattern], path)) == bool(naive_longest([written], path))


@given(st.text(min_size=1, max_size=20).filter(lambda text: text.strip("./") == text))
def test_an_encoded_path_is_a_pattern_for_itself(name):
    pattern = encode_path(f"/{name.replace('/', '')}") + "$"
    assert normalize_pattern(pattern) == pattern
    assert governing([pattern], f"/{name.replace('/', '')}") == {pattern}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("news/", "start with /"),
        ("https://news.example/", "start with /"),
        ("/a b", "%20"),
        ("/a?page=1", "query"),
        ("/%c0", "not UTF-8"),
        ("/a/%2e%2e/b", "segment"),
        ("/*%2F*", "%2F, which would match every /"),
        ("/a%2fb", "%2F, which would match every /"),
        ("/*//", "//, which would match a single /"),
        ("//", "//, which would match a single /"),
        ("*/private/", r"give both /private/ and /\*/private/"),
        ("/" + "é" * 117, "at most 700"),
    ],
)
def test_unusable_pattern(text, cause):
    with pytest.raises(ValueError, match=cause):
        normalize_pattern(text)
