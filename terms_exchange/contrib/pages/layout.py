"""From where pages are served to the fewest Path blocks. Touches no database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from ...protocol.paths import MAX_PATTERN_LENGTH, Matcher, encode_path
from ...protocol.terms import DENY, Block, strictest
from ...publishing.prefixes import add_languages, language_of
from ...publishing.presets import Preset, preset_block
from .adapter import Placement

# For each path at which the governing rules change, their keys from there on down.
Claims = dict[str, frozenset[str]]

# Among a path's keys when it also serves a page that has none, and so keeps the whole site's rule.
_DEFAULT = frozenset([""])
OPEN = preset_block(Preset.OPEN)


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
        covering = [each for each in [matcher.match(path)] if each]
        # The rule for the whole site is a default, which a section's own terms replace.
        if keys and not keys & _DEFAULT and path.removeprefix(language_of(path, languages)) != "/":
            covering = [each for each in covering if each.path != "/"]
        block = combine([*map(rules.__getitem__, sorted(keys - _DEFAULT)), *covering] or [OPEN])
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
            found[pattern] = replace(combine([block, *reaching]), path=pattern)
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


def is_same(block: Block, other: Block | None) -> bool:
    return other is not None and block.says_the_same_as(other) and block.observed == other.observed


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


def _wanted(placements: Iterable[Placement]) -> Claims:
    live: Claims = {}
    drafts: Claims = {}
    for address, keys, is_live, _ in placements:
        path = slashed(address)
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
