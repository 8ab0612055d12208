"""Going back: to all of an earlier revision, or to before one change."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from django.utils.translation import gettext

from ..models import Generation, Revision
from ..protocol import terms_txt
from ..protocol.terms import Terms
from .changes import Outline, changed_paths
from .modes import keep_observed
from .notes import about_paths, join_notes
from .publisher import publish, replace_terms
from .rules import typed_blocks


def roll_back(revision: Revision, *, author: str = "") -> Revision:
    """Publish an earlier revision's typed terms again, as a new revision."""
    origin, terms = revision.origin, terms_txt.parse(revision.text)
    generated = set(revision.generated)
    terms = replace(terms, blocks=tuple(b for b in terms.blocks if b.path not in generated))
    with Generation.locked():
        # `publish` names the paths that change mode, but cannot know what a restored one had.
        unmarked = keep_observed(origin, terms.blocks, revision.observed)[1]
        restored = unmarked.difference(origin.path_rules.values_list("path", flat=True))

        def note(published: Outline) -> str:
            done = gettext("Rolled back to %s") % revision.terms_id
            text = gettext("Restored %s as closed, and no longer observed on its own")
            left = not_rolled_back(revision, published)
            return join_notes(_except(done, left), *about_paths((text, restored)))

        edit = partial(replace_terms, origin, terms, revision.observed)
        return publish(origin, edit, author=author, note=note)


def not_rolled_back(revision: Revision, published: Outline) -> list[str]:
    """Return the paths that are not as `revision` had them. They are generated, or were then."""
    return changed_paths(Outline.of(revision.text), published)


class Undoing:
    """Takes back one revision's changes, and leaves alone whatever was changed again later."""

    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        earlier = Revision.objects.filter(origin=revision.origin_id, pk__lt=revision.pk)
        previous = earlier.order_by("-pk").first() or Revision()
        self.before, self.after = Outline.of(previous.text), Outline.of(revision.text)
        self._marked_before = set(previous.observed)
        self._generated = {*previous.generated, *revision.generated}

    def publish(self, *, author: str = "") -> Revision:
        def note(published: Outline) -> str:
            done = gettext("Undid the change %s") % self.revision.terms_id
            return _except(done, self.left_in(published))

        return publish(self.revision.origin, self._edit, author=author, note=note)

    def left_in(self, published: Outline) -> list[str]:
        """Return the paths that the revision changed, and that are not as they were before it."""
        differing = set(changed_paths(self.before, published))
        return [path for path in changed_paths(self.before, self.after) if path in differing]

    def _edit(self) -> None:
        origin = self.revision.origin
        now = Outline.of(origin.revision.text if origin.revision else "")
        typed = {block.path: block for block in typed_blocks(origin)}
        untouched = set(changed_paths(self.before, self.after)) - self._generated
        untouched.difference_update(changed_paths(self.after, now))
        for path in sorted(untouched):
            if block := self.before.block(path):
                typed[path] = block
            else:
                typed.pop(path, None)
        was, then = self.before, self.after
        terms = Terms(
            tuple(typed.values()),
            was.payments if now.payments == then.payments else now.payments,
            licence_id=was.licence_id if now.licence_id == then.licence_id else now.licence_id,
        )
        replace_terms(origin, terms, self._marked_before)
        if not self.revision.effect:
            # So old a revision does not say which paths it began or ceased to observe.
            return
        rows, marked = origin.path_rules.filter(source=""), set(self.revision.observed)
        rows.filter(path__in=marked - self._marked_before).update(observe=False)
        # As everywhere, a closed path is observed only if somebody asks for that on its own.
        rows.filter(path__in=self._marked_before - marked, unsigned="allow").update(observe=True)


def _except(done: str, paths: Collection[str]) -> str:
    return ", ".join([done, *about_paths((gettext("except at %s"), paths))])
