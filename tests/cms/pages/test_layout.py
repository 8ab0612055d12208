"""Any tree, any rules: each page gets its own terms, and no typed rule loses force."""

from hypothesis import example, given
from hypothesis import strategies as st

from terms_exchange.contrib.pages.adapter import Placement
from terms_exchange.contrib.pages.layout import blocks_for, claim
from terms_exchange.protocol.paths import Matcher
from terms_exchange.protocol.terms import DENY, Action, Block, Purpose, Rule
from terms_exchange.publishing.prefixes import add_languages

LANGUAGES = ("/fr", "/de")


def refusing(purpose, path="/"):
    return Block(path, rules=dict.fromkeys(Purpose, Rule(Action.ALLOW)) | {purpose: DENY})


RULES = {"one": refusing(Purpose.SEARCH), "two": refusing(Purpose.AGENT)}
ONE, TWO = frozenset(["one"]), frozenset(["two"])

paths = st.builds(
    lambda language, slugs: language + "/" + "".join(f"{slug}/" for slug in slugs),
    st.sampled_from(["", "", *LANGUAGES]),
    st.lists(st.sampled_from(["a", "ab", "b"]), max_size=3),
)
trees = st.dictionaries(paths, st.frozensets(st.sampled_from(list(RULES))), max_size=12)
patterns = st.one_of(paths, paths.map(lambda path: path + "*.pdf$"), st.just("/*/b/"))


def published(tree, typed=()):
    claims = claim([Placement(*page) for page in tree.items()], LANGUAGES)
    blocks = blocks_for(claims, RULES, typed, LANGUAGES)
    assert not {block.path for block in blocks} & {block.path for block in typed}
    return Matcher(add_languages([*typed, *blocks], LANGUAGES))


def refused(block):
    return {purpose for purpose, rule in block.rules.items() if rule == DENY} if block else set()


@given(trees, st.booleans())
@example({"/": ONE, "/fr/": frozenset(), "/a/": TWO, "/fr/a/": ONE}, True)
def test_each_page_gets_exactly_its_rules(tree, typed_too):
    free = dict.fromkeys(Purpose, Rule(Action.ALLOW))
    taken = claim([Placement(*page) for page in tree.items()], LANGUAGES) if typed_too else {}
    matcher = published(
        tree, [Block(path, rules=free) for path in taken if path.count("/") < 3][:1]
    )
    for path, keys in tree.items():
        assert refused(matcher.match(path)) == {p for key in keys for p in refused(RULES[key])}


@given(trees, st.dictionaries(patterns, st.sampled_from(list(Purpose)[2:]), max_size=4))
@example({"/a/a/ab/": ONE}, {"/*.pdf$": Purpose.ARCHIVE, "/a/*.pdf$": Purpose.RESEARCH})
@example({"/": ONE, "/a/": ONE}, {"/": Purpose.ARCHIVE, "/de/": Purpose.RESEARCH})
def test_no_other_typed_rule_is_weakened(tree, refusals):
    typed = [refusing(purpose, path) for path, purpose in refusals.items()]
    before, after = Matcher(add_languages(typed, LANGUAGES)), published(tree, typed)
    for page in tree:
        for path in (page, page + "x.pdf", page + "b/", "/de" + page, page.rstrip("/") or "/"):
            if (block := before.match(path)) and block.path != "/":
                assert refused(block) <= refused(after.match(path))


def test_the_whole_sites_rule_gives_way_to_a_section_and_to_nothing_else():
    typed = [refusing(Purpose.TRAIN_AI)]
    matcher = published({"/a/": ONE, "/a/b/": frozenset(), "/de/": TWO}, typed)
    assert refused(matcher.match("/a/x")) == {Purpose.SEARCH}
    assert refused(matcher.match("/a/b/")) == refused(matcher.match("/x")) == {Purpose.TRAIN_AI}
    assert refused(matcher.match("/de/x")) == {Purpose.AGENT, Purpose.TRAIN_AI}


def test_a_path_shared_with_a_page_that_has_no_terms_keeps_the_whole_sites_rule():
    pages = [Placement("/a/", ONE), Placement("/a/"), Placement("/a/b/", ONE)]
    [block] = blocks_for(claim(pages, ()), RULES, [refusing(Purpose.TRAIN_AI)], ())
    assert (block.path, refused(block)) == ("/a/", {Purpose.SEARCH, Purpose.TRAIN_AI})


def test_a_section_needs_one_claim():
    section = [Placement(f"/a/{number}", frozenset(["one"])) for number in range(50)]
    head = Placement("/a", frozenset(["one"]), live=False)
    assert list(claim([Placement("/"), head, *section, Placement("/ab")], ())) == ["/a/"]


def granted(block):
    return {purpose for purpose, rule in block.rules.items() if rule.action is Action.ALLOW}


@given(trees)
def test_a_page_with_no_terms_is_licensed_for_nothing(tree):
    matcher = published(tree)
    for path, keys in tree.items():
        assert keys or not granted(matcher.match(path) or Block(path))


def test_nor_where_it_shares_its_path():
    [block] = blocks_for(claim([Placement("/a/", ONE), Placement("/a/")], ()), RULES, [], ())
    assert block.rules == {Purpose.SEARCH: DENY}


def test_a_typed_rule_for_one_page_is_not_extended_to_those_below_it():
    tree = {"/": ONE, "/a/": frozenset(), "/a/b/": frozenset()}
    matcher = published(tree, [refusing(Purpose.ARCHIVE, "/a/$")])
    assert Purpose.TRAIN_AI in granted(matcher.match("/a/"))
    assert not granted(matcher.match("/a/b/"))


def test_nor_does_it_hide_the_typed_rule_above_it():
    typed = [refusing(Purpose.TRAIN_AI, "/a/"), refusing(Purpose.ARCHIVE, "/a/b/$")]
    assert Purpose.TRAIN_AI in refused(published({"/a/b/": ONE}, typed).match("/a/b/c/"))


def test_pages_whose_paths_are_cut_to_one_beginning_get_the_stricter_terms():
    section = "/" + "日" * 80 + "/"
    blocks = blocks_for(
        claim([Placement(section, ONE), Placement(f"{section}sample/", TWO)], ()), RULES, [], ()
    )
    assert refused(Matcher(blocks).match(section)) == {Purpose.SEARCH, Purpose.AGENT}
