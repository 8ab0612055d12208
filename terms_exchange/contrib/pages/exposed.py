"""APIs, feeds and documents: routes outside the page tree, which every host serves."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.utils.translation import gettext

from ...protocol.paths import encode_path
from ...protocol.terms import Block
from . import feeds
from .adapter import registered
from .finding import Finding, tightened
from .hosts import host_of
from .layout import without_free_lines
from .references import RuleRef
from .routes import routes
from .survey import Survey

logger = logging.getLogger(__name__)


# The terms of some pages whose text a route serves, or None if they have none, and their site.
_Source = tuple[Block | None, Survey]


class _Exposed(NamedTuple):
    path: str
    name: Any
    sources: list[_Source]


class ExposedRoutes:
    def __init__(self, surveys: Sequence[Survey]) -> None:
        self._surveys = surveys
        self._of_the_cms = list(self._cms_routes())
        self._feeds = {r.path: feed for r in routes() if (feed := feeds.feed_behind(r.view))}
        # The feeds that could not be looked into. `findings()` adds to them.
        self.unchecked = {path for path in self._feeds if "*" in path}

    def findings(self, survey: Survey) -> Iterator[Finding]:
        merged: dict[str, _Exposed] = {}
        for each in (*self._of_the_cms, *self._feeds_under(survey)):
            merged.setdefault(each.path, each._replace(sources=[])).sources.extend(each.sources)
        for path, name, sources in merged.values():
            body = path.removesuffix("$")
            current = survey.terms_at(body.replace("*", "1"))
            blocks = [block for block, _ in sources]
            if fix := tightened(current, list(filter(None, blocks))):
                if current is None and None in blocks:
                    fix = without_free_lines(fix)
                pattern = "*".join(map(encode_path, body.split("*"))) + path[len(body) :]
                yield Finding(
                    survey.origin,
                    path,
                    gettext("%(route)s serves governed text under weaker terms.") % {"route": name},
                    gettext("Give it the strictest terms of the pages that it serves:"),
                    replace(fix, path=pattern),
                    rules=_rules_to_show((current, survey), sources),
                )

    def _cms_routes(self) -> Iterator[_Exposed]:
        if (adapter := registered()) is None:
            return
        everywhere = [found for each in self._surveys for found in _sources(each, each.paths)]
        for survey in self._surveys:
            for site in survey.sites:
                for path, name, pages in adapter.exposures(site):
                    if pages is None:
                        yield _Exposed(path, name, everywhere)
                    else:
                        spelled = (each for page in pages for each in survey.spellings(page))
                        yield _Exposed(path, name, _sources(survey, spelled))

    def _feeds_under(self, survey: Survey) -> Iterator[_Exposed]:
        """Build each feed at each of the origin's sites, since its items can depend on the host."""
        urls = filter(None, [survey.origin.url, *(site.url for site in survey.sites)])
        for host in {urlsplit(url).netloc for url in urls} or {"localhost"}:
            for path, feed in self._feeds.items():
                if "*" in path:
                    continue
                try:
                    links = feeds.full_text_links(feed, host, path)
                except Exception:
                    # It is the site's own code, and may need more of a request than it got.
                    logger.warning("Could not build the feed %s at %s", path, host, exc_info=True)
                    self.unchecked.add(path)
                    continue
                sources = [block for link in links for block in self._terms_at(link)]
                yield _Exposed(f"{path}$", gettext("A full-text feed"), sources)

    def _terms_at(self, link: feeds.Link) -> list[_Source]:
        named = [each for each in self._surveys if link.host in map(host_of, each.origin.urls)]
        named = named or [self._surveys[0]]
        if not any(link.path in each.paths for each in named):
            # Django gives a relative link the feed's own host, whichever site the page is on.
            named += [each for each in self._surveys if link.path in each.paths]
        return [found for each in named for found in _sources(each, [link.path])]


def _sources(survey: Survey, paths: Iterable[str]) -> list[_Source]:
    return [(block, survey) for block in survey.blocks_of(paths)]


def _rules_to_show(own: _Source, sources: Iterable[_Source]) -> tuple[RuleRef, ...]:
    """Return the route's own rule, if it has one, and then those that are stricter."""
    current, survey = own
    stricter = {
        each.rule_of(block) for block, each in sources if block and tightened(current, [block])
    }
    ordered = sorted(stricter, key=lambda rule: (rule.origin.pk, rule.path))
    return (survey.rule_of(current), *ordered) if current else tuple(ordered)
