"""What editors chose, and whether the published terms honour it. Knows nothing of the layout.

A choice is the cost of each purpose, in millionths. A purpose that it leaves out is not on offer.
"""

from math import inf

from django.test import Client

from terms_exchange.contrib.pages.coverage import findings
from terms_exchange.protocol import terms_txt
from terms_exchange.protocol.paths import Matcher
from terms_exchange.protocol.terms import Action, Purpose
from tests.cms.common import attach_lines, type_rule

LINES = {
    0: "allow",
    1000: "charge 0.001 USD/request",
    5000: "charge 0.005 USD/request",
    inf: "deny",
}
# Nobody ever chooses the others.
PURPOSES = (Purpose.AGENT, Purpose.TRAIN_AI)
# Stands for terms that a page may have from another's text. It allows a price, and asks for none.
BORROWED = frozenset((purpose, 0) for purpose in PURPOSES)
SLUGS = ("a", "ab", "b", "c", "d")


def random_choice(random):
    return tuple((purpose, random.choice(list(LINES))) for purpose in PURPOSES)


def lines_of(choice):
    return "\n".join(f"Purpose: {purpose} {LINES[cost]}" for purpose, cost in choice)


def cost_in(block, purpose):
    rule = block.rules.get(purpose)
    if rule is None or rule.action is Action.DENY:
        return inf
    return rule.price.micros if rule.price else 0


def published_at(host="testserver"):
    response = Client().get("/.well-known/terms.txt", headers={"Host": host})
    return Matcher(terms_txt.parse(response.text).blocks if response.status_code == 200 else ())


class Editors:
    """Makes random edits. A subclass has a method for each of `edits`, and `pages_served`."""

    edits: tuple[str, ...]

    def __init__(self, random):
        self.random = random
        self.log = []
        # By the key of the page.
        self.chosen = {}
        self.typed = random.choice([None, None, "/", "/", "/a/", "/a/$"])
        self.typed_choice = random_choice(random)
        if self.typed:
            type_rule(self.typed, lines_of(self.typed_choice))

    def pages_served(self):
        """Yield the host, language, path and binding choices of each address of each page."""
        raise NotImplementedError

    def attach(self, key):
        self.chosen[key] = random_choice(self.random)
        attach_lines(key, lines_of(self.chosen[key]))
        return self.chosen[key]

    def run(self, steps):
        for _ in range(steps):
            self.edit(self.random.choice(self.edits))
            assert not self.undercut(), self.story()
        for finding in findings():
            finding.apply()
        self.log.append("pressed each button of the coverage report")
        assert not self.undercut(after_fixes=True), self.story()

    def edit(self, name):
        self.log.append(f"{name} {getattr(self, name)()}")

    def story(self):
        return "\n".join([f"typed {self.typed} {self.typed_choice}", *self.log])

    def undercut(self, *, after_fixes=False):
        """Return each address and purpose that is on offer for less than anyone chose."""
        matchers, found = {}, []
        for host, language, path, choices in self.pages_served():
            if host not in matchers:
                matchers[host] = published_at(host)
            block = matchers[host].match(language + path)
            if self.typed != "/" and self._is_typed(path):
                # The longer of a typed path and a section's decides, so only this much is sure.
                choices = [self.typed_choice]
            elif not choices and after_fixes:
                # A fix gives a copy or a translation the terms that were chosen for its text.
                choices = [BORROWED]
            elif not choices and self.typed == "/":
                choices = [self.typed_choice]
            is_chosen = any(each is not BORROWED for each in choices)
            for purpose in Purpose:
                # With no choice, a page may be dearer than no terms are, and never licensed free.
                least = max((dict(each).get(purpose, inf) for each in choices), default=1)
                if (cost_in(block, purpose) < least) if block else is_chosen:
                    found.append((host + language + path, purpose.value, block, choices))
        return found

    def _is_typed(self, path):
        return {"/a/": path.startswith("/a/"), "/a/$": path == "/a/"}.get(self.typed, False)
