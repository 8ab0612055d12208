"""One entry of the coverage report, and the change that fixes it."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from hashlib import sha256
from typing import NamedTuple

from django.utils.translation import gettext

from ...models import Generation, Origin, PathRule
from ...protocol import terms_txt
from ...protocol.terms import Block, Terms
from ...publishing.presets import Preset, preset_block
from ...publishing.publisher import add_origin, publish
from ...publishing.rules import write_block
from .generating import regenerate, set_terms
from .layout import combine
from .references import PageRef, RuleRef

# Stands for no terms in `combine`, to which it adds nothing. It is never published.
_UNRESTRICTED = preset_block(Preset.OPEN)


class Remedy(Enum):
    # Type `fix` and its exceptions.
    ADD_RULE = auto()
    # Remove the typed path that is the subject.
    REMOVE_RULE = auto()
    # Both of those.
    MOVE_RULE = auto()
    # Remove it, and attach `fix` to the first of the pages.
    ATTACH = auto()
    # No roll-back undoes this, so it is left to the page's form, which asks first.
    DETACH = auto()
    REGENERATE = auto()


class Finding(NamedTuple):
    origin: Origin
    # A path, or a page's title.
    subject: str
    problem: str
    advice: str
    # The terms that would fix it.
    fix: Block | None = None
    # For the pages below that rule's path that need other terms.
    exceptions: tuple[Block, ...] = ()
    # The address of a site that has `origin`'s terms for want of its own, which the fix gives it.
    new_site: str = ""
    remedy: Remedy = Remedy.ADD_RULE
    # What it is about, for the report to link to.
    pages: tuple[PageRef, ...] = ()
    rules: tuple[RuleRef, ...] = ()

    @property
    def site(self) -> str:
        return self.new_site or str(self.origin)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.fix, *self.exceptions) if self.fix else ()

    @property
    def fix_text(self) -> str:
        return terms_txt.write(Terms(self.blocks)).partition("\n\n")[2] if self.fix else ""

    @property
    def digest(self) -> str:
        """Return what stays the same from one report to the next, as long as the fix does."""
        observed = [block.observed for block in self.blocks]
        place = self.origin.pk, self.new_site, self.subject, self.pages[:1]
        return sha256(repr((place, self.remedy, self.fix_text, observed)).encode()).hexdigest()

    def apply(self, *, author: str = "") -> None:
        note = gettext("Fixed the coverage of %(path)s") % {"path": self.subject}
        with Generation.locked():
            if self.remedy not in (Remedy.REGENERATE, Remedy.DETACH):
                origin = self.origin
                if url := self.new_site:
                    existing = Origin.objects.filter(url=url).first()
                    origin = existing or add_origin(url, author=author)
                publish(origin, lambda: self._edit(origin), author=author, note=note)
            if self.remedy in (Remedy.REGENERATE, Remedy.ATTACH):
                regenerate(author=author, note=note)

    def _edit(self, origin: Origin) -> None:
        if self.remedy is not Remedy.ADD_RULE:
            origin.path_rules.filter(path=self.subject, source="").delete()
        for block in self.blocks:
            if self.remedy is Remedy.ATTACH:
                set_terms(self.pages[0].key, block)
            else:
                row = origin.path_rules.filter(path=block.path).first() or PathRule(origin=origin)
                row.source = ""
                write_block(row, block)


def tightened(current: Block | None, sources: Sequence[Block]) -> Block | None:
    """Return terms as strict as `current` and all `sources`, or None if `current` already is.

    Terms that are only observed ask for an observed rule, and never in place of an enforced one.
    """
    current = current or _UNRESTRICTED
    enforced = [block for block in sources if not block.observed]
    if not (
        enforced or (sources and (current.observed or current.says_the_same_as(_UNRESTRICTED)))
    ):
        return None
    wanted = combine([replace(each, observed=False) for each in (current, *(enforced or sources))])
    if wanted.says_the_same_as(current) and not (enforced and current.observed):
        return None
    return replace(wanted, observed=not enforced)
