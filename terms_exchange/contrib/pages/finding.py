"""One entry of the coverage report, and the rule that fixes it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.utils.translation import gettext

from ...models import Generation, Origin, PathRule
from ...protocol import terms_txt
from ...protocol.terms import Block, Terms
from ...publishing.presets import Preset, preset_block
from ...publishing.publisher import add_origin, publish
from ...publishing.rules import write_block
from .layout import combine

# Stands for no terms in `combine`, to which it adds nothing. It is never published.
_UNRESTRICTED = preset_block(Preset.OPEN)


class Finding(NamedTuple):
    origin: Origin
    # A path, or a page's title.
    subject: str
    problem: str
    advice: str
    # The typed rule that would fix it.
    fix: Block | None = None
    # For the pages below that rule's path that need other terms.
    exceptions: tuple[Block, ...] = ()
    # The address of a site that has `origin`'s terms for want of its own, which the fix gives it.
    new_site: str = ""

    @property
    def site(self) -> str:
        return self.new_site or str(self.origin)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.fix, *self.exceptions) if self.fix else ()

    @property
    def fix_text(self) -> str:
        return terms_txt.write(Terms(self.blocks)).partition("\n\n")[2] if self.fix else ""

    def apply(self, *, author: str = "") -> None:
        def edit() -> None:
            for block in self.blocks:
                row = origin.path_rules.filter(path=block.path).first() or PathRule(origin=origin)
                row.source = ""
                write_block(row, block)

        note = gettext("Fixed the coverage of %(path)s") % {"path": self.subject}
        with Generation.locked():
            origin = self.origin
            if url := self.new_site:
                origin = Origin.objects.filter(url=url).first() or add_origin(url, author=author)
            publish(origin, edit, author=author, note=note)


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
