"""Where governed text can be had outside its rule, and which rules govern nothing."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from django.utils.translation import gettext

from ...models import Origin
from ...protocol.paths import Matcher, encode_path
from ...protocol.terms import Block
from ...publishing.prefixes import add_languages, language_of
from ...publishing.rules import read_blocks
from .adapter import registered
from .elsewhere import OtherAddresses
from .exposed import ExposedRoutes
from .finding import Finding, tightened
from .generating import attached_keys, planned_blocks
from .layout import is_same, remainders
from .models import PageRule
from .routes import routes
from .survey import Survey


class Report(NamedTuple):
    findings: list[Finding]
    # The feeds that could not be looked into.
    unchecked: list[str]


def report() -> Report:
    sites = [_Site(origin) for origin in Origin.objects.exclude(revision=None)]
    exposed, adapter = ExposedRoutes(sites), registered()
    other_addresses = OtherAddresses(sites, adapter) if adapter else None
    found = [
        finding
        for site in sites
        for finding in (
            *site.outdated(),
            *exposed.findings(site),
            *site.overrides(),
            *site.dead_paths(),
            # Last, so that a site that gets terms of its own starts with the other fixes.
            *(other_addresses.findings(site) if other_addresses else ()),
        )
    ]
    found += _dead_attachments(sites)
    return Report(found, sorted(exposed.unchecked))


def findings() -> list[Finding]:
    return report().findings


class _Site(Survey):
    """The findings about one origin's own rules."""

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self.adapter = registered()

    def outdated(self) -> Iterator[Finding]:
        if self.adapter is None:
            return
        rows = read_blocks(self.origin.path_rules.filter(source=self.adapter.source))
        published = {block.path: block for block in rows}
        for block in planned_blocks(self.origin, self.adapter):
            if not is_same(block, published.get(block.path)):
                problem = gettext("These pages got here unnoticed, and their terms did not follow.")
                advice = gettext("Run manage.py terms_coverage --regenerate.")
                yield Finding(self.origin, block.path, problem, advice)

    def overrides(self) -> Iterator[Finding]:
        rules = {rule.key: rule.block for rule in PageRule.objects.all()}
        typed = {block.path for block in add_languages(self.typed, self.languages)}
        overridden: dict[str, tuple[Block, set[str]]] = {}
        for path, keys, *_ in self.live:
            if keys and (block := self.matcher.match(path)) and block.path in typed:
                overridden.setdefault(block.path, (block, set()))[1].update(keys)
        for block, attached in overridden.values():
            sources = [rules[key] for key in sorted(attached) if not rules[key].observed]
            if fix := tightened(block, sources):
                yield Finding(
                    self.origin,
                    block.path,
                    gettext("This typed path is weaker than the terms attached to its pages."),
                    gettext("If that is meant, attach its terms to the page instead. Otherwise:"),
                    replace(fix, path=block.path),
                )

    def dead_paths(self) -> Iterator[Finding]:
        # Observed or outranked, a rule that matches a page is not dead, so each is asked alone.
        for block in self.typed:
            if block.path == "/" or self._is_routed(block) or self._has_page(block):
                continue
            problem = gettext("This rule matches no page.")
            moved = self.adapter.moved_to(unquote(block.path)) if self.adapter else None
            fix = tightened(self.matcher.match(moved), [block]) if moved else None
            if moved and fix:
                advice = gettext("Its pages have moved. Attach the terms to the page, or add:")
                fix = replace(fix, path=encode_path(moved))
                yield Finding(self.origin, block.path, problem, advice, fix)
            else:
                advice = gettext("Correct its path, or remove it.")
                yield Finding(self.origin, block.path, problem, advice)

    def _has_page(self, block: Block) -> bool:
        spellings = add_languages([block], self.languages)
        matcher = Matcher(spellings)
        heads = tuple(_head(each) for each in spellings)
        return any(matcher.match(path) for path in self.paths if path.startswith(heads))

    def _is_routed(self, block: Block) -> bool:
        head = _head(block)
        spellings = {head, head.removeprefix(language_of(head, self.languages))}
        spellings |= {language + head for language in self.languages}
        return any(remainders(route, each) for route in self._routes for each in spellings)

    @cached_property
    def _routes(self) -> list[str]:
        """Return a pattern for each thing that is served and is not a page."""
        adapter = self.adapter
        if adapter is None:
            return [route.path for route in routes()]
        own = [route.path for route in routes() if not adapter.serves_pages(route)]
        return own + [f"{path}*" for site in self.sites for path in adapter.routers(site)]


def _head(block: Block) -> str:
    return unquote(block.path.removesuffix("$").partition("*")[0])


def _dead_attachments(sites: list[_Site]) -> Iterator[Finding]:
    if not sites or (adapter := registered()) is None:
        return
    in_use = {key for site in sites for each in site.live for key in each.keys}
    for key in sorted(attached_keys() - in_use):
        # The rule of a page that no longer exists has no effect, and nowhere to be shown.
        if label := adapter.label(key):
            problem = gettext("The terms attached to this page govern no live page.")
            advice = gettext("Publish the page, or remove its terms.")
            yield Finding(sites[0].origin, label.title, problem, advice)
