"""From where pages are served to the fewest Path blocks. Touches no database."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from urllib.parse import unquote

from ...protocol.paths import MAX_PATTERN_LENGTH, Matcher, encode_path
from ...protocol.terms import DENY, Action, Block, strictest
from ...publishing.prefixes import add_languages, language_of
from .adapter import Placement

# For each path at which the governing rules change, their keys from there on down.
Claims = dict[str, frozenset[str]]

# Among a path's keys when it also serves a page that has none, and so keeps the whole site's rule.
_DEFAULT = frozenset([""])
# For a page with no terms below another's path. A file cannot say "no block here", and a free line
# would be a licence, with signed receipts to prove it.
NOTHING_STATED = Block("/")


def claim(
    placements: Iterable[Placement], languages: Sequence[str], made: Claims | None = None
) -> Claims:
    """Return the claims, beyond those `made`, that give each page its own rules."""
    wanted = _wanted(placements)
    claims: Claims = {}
    in_force = {
        spelling: keys
        for path, keys in sorted((made or {}).items(), key=lambda item: _order(item[0], languages))
        for spelling in _spellings(path, languages)
    }
    for path in sorted(wanted, key=lambda path: _order(path, languages)):
        inherited = next((in_force[each] for each in upwards(path) if each in in_force), None)
        inherited = inherited or frozenset()
        if wanted[path] not in (inherited, inherited - _DEFAULT):
            claims[path] = wanted[path]
            in_force |= dict.fromkeys(_spellings(path, languages), wanted[path])
    return claims


def blocks_for(
    claims: Claims, rules: Mapping[str, Block], typed: Sequence[Block], languages: Sequence[str]
) -> list[Block]:
    """Return the blocks to publish beside the `typed` ones, of which only "/" gives way."""
    taken = {block.path for block in typed}
    typed = add_languages(typed, languages)
    matcher = Matcher(typed)
    prefixes = Matcher(block for block in typed if not block.path.endswith("$"))
    wildcards = [block for block in typed if "*" in block.path]
    found: dict[str, Block] = {}
    # With a * at its end a path matches the same pages, and leaves a typed rule its row. That form
    # is repeated under each language, even for /, so the language's own must be as long.
    starred = {
        language + path
        for path in claims
        if pattern_of(path) in taken
        for language in ("", *(() if language_of(path, languages) else languages))
    }
    spelled = {
        spelling: keys for path, keys in claims.items() for spelling in _spellings(path, languages)
    }
    inherited = {path: claims["/"] for path in starred if path not in spelled}
    for path, keys in sorted((inherited | spelled | claims).items(), key=itemgetter(0)):
        prefix = pattern_of(path)
        # A path that ends in $ can decide for this page, and says nothing of those below it.
        default = prefixes.match(path)
        covering = [each for each in (default, matcher.match(path)) if each]
        has_own_terms = bool(keys) and not keys & _DEFAULT
        # The rule for the whole site is a default, which a section's own terms replace.
        if has_own_terms and path.removeprefix(language_of(path, languages)) != "/":
            covering = [each for each in covering if each.path != "/"]
        sources = [*map(rules.__getitem__, sorted(keys - _DEFAULT)), *covering]
        block = combine(sources) if sources else _exception_at(path, found)
        if not (has_own_terms or default):
            block = without_free_lines(block)
        own = prefix + "*" * (path in starred or prefix in taken)
        found[own] = replace(block, path=own)
        for pattern in _hidden(prefix, wildcards):
            # It can outrank any typed rule that reaches below the prefix.
            reaching = [
                each
                for each in typed
                if each.path.startswith(prefix)
                or ("*" in each.path and remainders(each.path, prefix))
            ]
            found[pattern] = replace(combine([*sources, *reaching]), path=pattern)
    blocks = [block for path, block in found.items() if path not in taken]
    bare = [block for block in blocks if not language_of(block.path, languages)]
    repeats = {block.path: block for block in add_languages(bare, languages)}
    # A language needs a block of its own only where the repeat would say something else.
    return bare + [
        block
        for block in blocks
        if language_of(block.path, languages) and not is_same(block, repeats.get(block.path))
    ]


def combine(blocks: Sequence[Block]) -> Block:
    """Return the strictest of `blocks`, as a file can say it: a line has at most one scope."""
    block = strictest(blocks)
    rules = {key: DENY if len(rule.scopes) > 1 else rule for key, rule in block.rules.items()}
    return replace(block, rules=rules)


def without_free_lines(block: Block) -> Block:
    """Return terms for an address that also serves a page for which nobody chose any."""
    rules = {key: rule for key, rule in block.rules.items() if rule.action is not Action.ALLOW}
    return replace(block, rules=rules)


def states_nothing(block: Block | None) -> bool:
    return block is None or block.says_the_same_as(NOTHING_STATED)


def is_same(block: Block, other: Block | None) -> bool:
    return other is not None and block.says_the_same_as(other) and block.observed == other.observed


def shared_languages(placements: Iterable[Placement], languages: Sequence[str]) -> Sequence[str]:
    """Where all languages share one tree, its pages are listed once, with no prefix."""
    return () if any(language_of(each.path, languages) for each in placements) else languages


def remainders(pattern: str, text: str) -> set[str]:
    """Return what may be left of a pattern, once its beginning has matched all of `text`."""
    rests = {pattern}
    for letter in text:
        rests |= {rest[1:] for rest in rests if rest[:1] == "*"}
        rests = {r if r[0] == "*" else r[1:] for r in rests if r[:1] in ("*", letter)}
    return rests


def slashed(path: str) -> str:
    return path if path.endswith("/") else f"{path}/"


def upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path[: path.rfind("/", 0, -1) + 1]


def pattern_of(path: str) -> str:
    # Cut short, a very long path is still covered, along with any that start the same way.
    while len(pattern := encode_path(path)) >= MAX_PATTERN_LENGTH:
        path = path[:-1]
    return pattern


def _exception_at(path: str, found: Mapping[str, Block]) -> Block:
    """Terms that are only observed must not start refusing crawlers on the pages beside theirs."""
    patterns = (pattern_of(each) + star for each in upwards(path) for star in ("*", ""))
    above = next((found[each] for each in patterns if each in found), NOTHING_STATED)
    return replace(NOTHING_STATED, observed=above.observed)


def _shortened(paths: Collection[str]) -> dict[str, str]:
    """Return the beginning under which each path has to be published, if it is cut short."""
    cuts = {unquote(pattern_of(path)) for path in paths if _may_be_too_long(path)} - {*paths}
    lengths = sorted(set(map(len, cuts)))
    return {path: path[:n] for n in reversed(lengths) for path in paths if path[:n] in cuts}


def _may_be_too_long(path: str) -> bool:
    return len(path.encode()) * len("%00") >= MAX_PATTERN_LENGTH


def _wanted(placements: Iterable[Placement]) -> Claims:
    placements = list(placements)
    # Pages whose paths are cut to the same beginning share a block, like those at one address.
    shortened = _shortened({slashed(each.path) for each in placements})
    live: Claims = {}
    drafts: Claims = {}
    for address, keys, is_live, _ in placements:
        path = shortened.get(slashed(address), slashed(address))
        group = live if is_live else drafts
        if path in group and bool(group[path]) != bool(keys):
            keys |= _DEFAULT
        group[path] = group.get(path, keys) | keys
    if not drafts:
        return live
    above = {each for path in live for each in upwards(path)}
    return {path: keys for path, keys in drafts.items() if path in above} | live


def _order(path: str, languages: Sequence[str]) -> tuple[bool, str]:
    # Paths with no language first, since their blocks are repeated under each one.
    return bool(language_of(path, languages)), path


def _spellings(path: str, languages: Sequence[str]) -> list[str]:
    if path == "/" or language_of(path, languages):
        return [path]
    return [path, *(language + path for language in languages)]


def _hidden(prefix: str, wildcards: Iterable[Block]) -> Iterator[str]:
    """Yield the patterns that keep a shorter one, such as /*.pdf, in force below `prefix`."""
    for block in wildcards:
        if len(block.path) <= len(prefix):
            rests = remainders(block.path, prefix) - {"", "*"}
            yield from (prefix + rest for rest in sorted(rests))
