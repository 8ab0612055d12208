"""Where governed text can be had outside its rule, and which rules govern nothing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from django.utils.translation import gettext

from ...models import Origin
from ...protocol.terms import Block
from ...publishing.prefixes import add_languages
from ...publishing.rules import read_blocks
from .adapter import Adapter, registered
from .dead_rules import DeadPaths, dead_attachments
from .elsewhere import OtherAddresses
from .exposed import ExposedRoutes
from .finding import Finding, Remedy, tightened
from .generating import attached_blocks, planned_blocks
from .layout import is_same
from .references import RuleRef
from .survey import Survey


class CoverageReport(NamedTuple):
    findings: list[Finding]
    # The feeds that could not be looked into.
    unchecked: list[str]


def report() -> CoverageReport:
    surveys = [Survey(origin) for origin in Origin.objects.exclude(revision=None)]
    exposed, adapter = ExposedRoutes(surveys), registered()
    other_addresses = OtherAddresses(surveys, adapter) if adapter else None
    found = [
        finding
        for survey in surveys
        for finding in (
            *(_outdated(survey.origin, adapter) if adapter else ()),
            *exposed.findings(survey),
            *_overrides(survey),
            *DeadPaths(survey).findings(),
            # Last, so that a site that gets terms of its own starts with the other fixes.
            *(other_addresses.findings(survey) if other_addresses else ()),
        )
    ]
    if surveys and adapter:
        found += dead_attachments(surveys, adapter)
    return CoverageReport(found, sorted(exposed.unchecked))


def findings() -> list[Finding]:
    return report().findings


def _outdated(origin: Origin, adapter: Adapter) -> Iterator[Finding]:
    rows = read_blocks(origin.path_rules.filter(source=adapter.source))
    published = {block.path: block for block in rows}
    problems = {}
    for block in planned_blocks(origin, adapter):
        if not is_same(block, published.pop(block.path, None)):
            problem = gettext("These pages got here unnoticed, and their terms did not follow.")
            problems[block.path] = problem
    for path in published:
        problem = gettext("The pages left this path unnoticed, and their terms stayed behind.")
        problems[path] = problem
    advice = gettext("Work the paths out again, as manage.py terms_coverage --regenerate does.")
    for path, problem in problems.items():
        rules = (RuleRef(origin, path),)
        yield Finding(origin, path, problem, advice, remedy=Remedy.REGENERATE, rules=rules)


def _overrides(survey: Survey) -> Iterator[Finding]:
    rules = attached_blocks()
    typed = {block.path for block in add_languages(survey.typed, survey.languages)}
    overridden: dict[str, tuple[Block, set[str]]] = {}
    for path, keys, *_ in survey.live:
        if keys and (block := survey.matcher.match(path)) and block.path in typed:
            overridden.setdefault(block.path, (block, set()))[1].update(keys)
    for block, attached in overridden.values():
        sources = [rules[key] for key in sorted(attached) if not rules[key].observed]
        if fix := tightened(block, sources):
            yield Finding(
                survey.origin,
                block.path,
                gettext("This typed path is weaker than the terms attached to its pages."),
                gettext("If that is meant, attach its terms to the page instead. Otherwise:"),
                replace(fix, path=block.path),
                pages=tuple(survey.page_of(key, block.path) for key in sorted(attached)),
                rules=(survey.typed_rule_of(block),),
            )
