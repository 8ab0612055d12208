"""The terms at a glance: the grid of paths by purposes, and the file that they make."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from ...gate.message import mount_of
from ...models import PathRule
from ...protocol import terms_txt
from ...protocol.advice import advise
from ...protocol.paths import encode_path
from ...protocol.terms import Block, Purpose
from ...protocol.urls import TERMS_PATH
from ...publishing.payability import Payability, payment_warnings
from ...publishing.prefixes import to_public
from ...publishing.rules import read_blocks
from .. import labels
from .confirming import version_of
from .inputs import readable, typed_pattern
from .page import GRID_FILTERS, Page
from .replacing import PresetForm
from .sources import pages_behind
from .wording import WARNINGS, summarize

BLOCKS_PER_PAGE = 500


class Grid(Page):
    template = "grid"
    title = _("Terms")

    def get(self, request: HttpRequest) -> HttpResponse:
        if not self.rows.exists():
            return self.render(
                "start", form=PresetForm(None, self.origin), version=version_of(self.origin)
            )
        rows = self.rows.order_by("path")
        if query := request.GET.get("q", "").strip():
            rows = rows.filter(path__icontains=self._as_stored(query))
        if "observed" in request.GET:
            rows = rows.filter(observe=True)
        page = self.paginate(rows)
        on_page = PathRule.objects.filter(pk__in=[row.pk for row in page])
        blocks = {block.path: block for block in read_blocks(on_page)}
        payability = Payability()
        sources = pages_behind(request, self.origin, [row.path for row in page if row.source])
        return self.render(
            page=page,
            query=query,
            add_url=self.url("add", **self.way_back()),
            purposes=labels.PURPOSES.values(),
            rows=[
                self._row(row, blocks[row.path], payability) | {"page": sources.get(row.path)}
                for row in page
                if row.path in blocks
            ],
            covers_all=self.rows.filter(path__in=("/", "/*")).exists(),
            warnings=payment_warnings(self.origin),
        )

    def _place_in_grid(self) -> dict[str, object]:
        return {name: self.request.GET[name] for name in GRID_FILTERS if name in self.request.GET}

    def _as_stored(self, query: str) -> str:
        if "/" in query:
            with suppress(ValidationError):
                return typed_pattern(query, mount=mount_of(self.request)).lstrip("/")
        return "*".join(map(encode_path, query.removesuffix("$").split("*")))

    def _row(self, row: PathRule, block: Block, payability: Payability) -> dict[str, Any]:
        warnings: list[Any] = [WARNINGS[each] for each in advise(block)]
        if payability.warnings_for(block):
            warnings.append(_("A price here has no way to be paid."))
        return {
            "path": readable(row.path),
            "url": self.url("edit", path=row.path, **self.way_back()),
            "source": row.source,
            "observed": row.observe,
            "stays_enforced": self.origin.observe
            and not (row.observe or self.origin.observes(closed=block.is_closed)),
            "unsigned": labels.UNSIGNED_RULES[block.unsigned],
            "cells": [
                (labels.PURPOSES[each], summarize(block.rules.get(each))) for each in Purpose
            ],
            "warnings": warnings,
        }


class FilePage(Page):
    template = tab = "file"
    title = "terms.txt"

    def get(self, request: HttpRequest) -> HttpResponse:
        site = self.compiled(self.snapshot())
        if site is None:
            return self.render()
        address, mount = site.url or site.address_of(request).origin, mount_of(request)
        terms = to_public(site.terms, origin=address, mount=mount)
        page = self.paginate(terms.blocks, BLOCKS_PER_PAGE)
        text = terms_txt.write(replace(terms, blocks=tuple(page)))
        return self.render(page=page, text=text, public_url=address + mount + TERMS_PATH)
