from dataclasses import replace

from django.db import models
from django.utils.translation import gettext_lazy as _

from ...models.base import Model
from ...protocol import terms_txt
from ...protocol.terms import Block, Terms


class PageRule(Model):
    """The terms for a page and its descendants. Written by `generating.attach`."""

    key = models.CharField(max_length=100, unique=True)
    # A terms.txt of one block, whose path means nothing.
    text = models.TextField()
    observe = models.BooleanField(default=False)
    # Whether a payment or a subscriber's scope stands in for a login.
    opens_private = models.BooleanField(default=False)
    # Whether it holds the terms that the page had as an alias. No editor chose them for this
    # place in the tree, so the nearest chosen rule above the page holds too.
    is_kept = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        verbose_name = _("page with terms")
        verbose_name_plural = _("coverage")

    def __str__(self) -> str:
        return self.key

    @property
    def block(self) -> Block:
        return replace(terms_txt.parse(self.text).blocks[0], observed=self.observe)

    @staticmethod
    def text_of(block: Block) -> str:
        return terms_txt.write(Terms((replace(block, path="/"),)))
