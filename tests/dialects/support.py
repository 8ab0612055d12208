"""Generated terms, and readers of each dialect that share no code with the writers."""

import re

from hypothesis import strategies as st

from terms_exchange.dialects.robots import Agent
from terms_exchange.protocol import terms_txt
from terms_exchange.protocol.paths import normalize_pattern
from terms_exchange.protocol.terms import Purpose
from tests.protocol.strategies import blocks, joined

AGENTS = [
    Agent("Googlebot", Purpose.SEARCH, is_verifiable=True),
    Agent("SmallSearch", Purpose.SEARCH),
    Agent("ChatGPT-User", Purpose.AGENT, is_verifiable=True),
    Agent("GPTBot", Purpose.TRAIN_AI, is_verifiable=True),
    Agent("CCBot", Purpose.TRAIN_AI),
    Agent("Google-Extended", Purpose.TRAIN_AI, robots_only=True),
    Agent("Archiver", Purpose.ARCHIVE),
]
# Every path of up to four characters after the slash, so that each tie and overlap is visited.
PATHS = ["/"]
for path in PATHS:
    if len(path) < 5:
        PATHS += [path + each for each in "ab/" if not (path + each).endswith("//")]


def _pattern(text):
    return normalize_pattern(re.sub("/+", "/", f"/{text}"))


plain_patterns = joined("a", "b", "/", max_size=3).map(_pattern)
patterns = st.builds(
    lambda text, anchor: _pattern(text + anchor),
    joined("a", "b", "/", "*", max_size=3),
    st.sampled_from(["", "", "$"]),
)


def terms_with(paths, *likely):
    """`likely` are strategies for blocks that chance alone would seldom make."""
    each = st.one_of(blocks(paths, st.just("read")), *likely)
    return st.lists(each, min_size=1, max_size=5, unique_by=lambda block: block.path)


def parse(text):
    return terms_txt.parse("Version: 1\n" + text.replace("; ", "\n")).blocks


def matches(pattern, path):
    expression = ".*".join(map(re.escape, pattern.removesuffix("$").split("*")))
    return re.match(expression + ("$" if pattern.endswith("$") else ""), path)


def longest(lines, path):
    """Return the value of each longest match, since a reader may pick any in a tie."""
    found = [(len(pattern), value) for pattern, value in lines if matches(pattern, path)]
    return [value for length, value in found if length == max(each for each, _ in found)]
