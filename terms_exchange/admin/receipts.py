"""Receipts, read-only. The stock list would count the log and skip rows, so this one is our own."""

from dataclasses import replace
from typing import Any, NamedTuple

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from ..api.downloads import RECEIPT_FORMATS, download
from ..audit.entries import check_entry
from ..ledger.selection import Selection, indexes_of
from ..ledger.verification import inspect_token, problem_with, site_trust
from ..models import LogHead, Operator, Receipt
from ..protocol.money import Price
from ..protocol.receipts import is_payer
from . import labels
from .display import ReadOnly, admin_url, moment, page
from .form_routes import FormRoutes
from .receipt_claims import explain
from .receipt_search import ReceiptSearch, Sought

PAGE_SIZE = 50
# Each takes a search of the log.
MAX_OPERATORS_SUGGESTED = 10


class Window(NamedTuple):
    """One page of the list, newest first, and whether there are others."""

    receipts: list[Receipt]
    has_newer: bool
    has_older: bool


def window_of(selection: Selection, head: LogHead, until: int | None, after: int | None) -> Window:
    if after is not None:
        found = replace(selection, after=after).page(head, PAGE_SIZE + 1, few_queries=True)
        if len(found) > PAGE_SIZE:
            return Window(found[:PAGE_SIZE][::-1], True, after > head.archived_size)
        # Nothing is newer than these, so show a full first page.
        until = None
    found = replace(selection, until=until).page(
        head, PAGE_SIZE + 1, newest_first=True, few_queries=True
    )
    return Window(
        found[:PAGE_SIZE], until is not None and until < head.size, len(found) > PAGE_SIZE
    )


@admin.register(Receipt)
class ReceiptAdmin(ReadOnly, FormRoutes):
    def get_urls(self) -> list[URLPattern]:
        routes: list[tuple[str, Any, str]] = [
            ("", self.changelist_view, "changelist"),
            ("<int:index>/", self.detail_view, "change"),
            ("export.<slug:extension>", self.export_view, "export"),
        ]
        return [
            path(route, self.admin_site.admin_view(view), name=f"terms_exchange_receipt_{name}")
            for route, view, name in routes
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self._require_permission(request)
        form, head = ReceiptSearch(request.GET, label_suffix=""), LogHead.load()
        context = {"title": _("Receipts"), "form": form, "head": head, **(extra_context or {})}
        if not form.is_valid():
            return page(self, request, "list.html", **context)
        if sought := form.cleaned_data["q"]:
            return self._search(request, form, context, *sought)

        window = window_of(form.selection, head, *map(form.cleaned_data.get, ("until", "after")))
        filters, receipts = form.filters, window.receipts
        context |= {"rows": list(map(_row, receipts)), "filters": urlencode(filters)}
        if receipts and window.has_newer:
            context["newer"] = urlencode({**filters, "after": str(receipts[0].index)})
        if window.has_older:
            context["older"] = urlencode({**filters, "until": str(receipts[-1].index - 1)})
        return page(self, request, "list.html", **context)

    def detail_view(self, request: HttpRequest, index: int) -> HttpResponse:
        self._require_permission(request)
        receipt = get_object_or_404(Receipt, index=index)
        claims, trust, by_payer = _claims_of(receipt), site_trust(), is_payer(receipt.operator)
        return page(
            self,
            request,
            "detail.html",
            title=_("Receipt %d") % index,
            receipt=receipt,
            claims=self._explain(claims),
            problem=problem_with(receipt, trust),
            by_payer=bool(by_payer),
            is_repeat="repeats" in claims,
            is_payers_signature=by_payer and check_entry(receipt.entry, trust).confirmed,
            operator=Operator.objects.filter(url=receipt.operator).first(),
        )

    def export_view(self, request: HttpRequest, extension: str) -> HttpResponseBase:
        self._require_permission(request)
        if extension not in RECEIPT_FORMATS:
            raise Http404
        form = ReceiptSearch(request.GET)
        if not form.is_valid():
            return redirect(f"{admin_url(self, 'changelist')}?{request.GET.urlencode()}")
        write, media_type = RECEIPT_FORMATS[extension]
        pieces = write(form.selection, LogHead.load())
        return download(request, pieces, media_type, f"receipts.{extension}")

    def _require_permission(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise PermissionDenied

    def _explain(self, claims: dict[str, Any] | None) -> dict[str, Any] | None:
        if not claims:
            return None
        first = indexes_of([str(claims["repeats"])]) if "repeats" in claims else {}
        return explain(claims, *(admin_url(self, "change", index) for index in first.values()))

    def _search(
        self,
        request: HttpRequest,
        form: ReceiptSearch,
        context: dict[str, Any],
        sought: Sought,
        text: str,
    ) -> HttpResponse:
        """An operator or a path becomes a filter. Anything else names one receipt."""
        if sought is Sought.WORD:
            operators = _operators_with_receipts(text, context["head"])
            if len(operators) != 1:
                links = {url: urlencode({**form.filters, "operator": url}) for url in operators}
                return page(self, request, "list.html", **context, word=text, operators=links)
            sought, text = Sought.OPERATOR, operators[0]
        if sought in (Sought.OPERATOR, Sought.PATH):
            query = urlencode({**form.filters, sought.name.lower(): text})
            return redirect(f"{admin_url(self, 'changelist')}?{query}")
        if sought is Sought.RECEIPT:
            finding = inspect_token(text)
            index = finding.position
            context |= {"finding": finding, "claims": self._explain(finding.claims)}
        else:
            found = Receipt.objects.filter(**{"jti" if sought is Sought.ID else "index": text})
            index = next(iter(found.values_list("index", flat=True)[:1]), None)
        if index is None:
            return page(self, request, "list.html", **context)
        return redirect(admin_url(self, "change", index))


def _operators_with_receipts(word: str, head: LogHead) -> list[str]:
    named = Operator.objects.filter(url__contains=word.lower())
    latest_first = named.order_by("-known", F("last_seen").desc(nulls_last=True))
    urls = sorted(latest_first.values_list("url", flat=True)[:MAX_OPERATORS_SUGGESTED])
    return [url for url in urls if Selection(operator=url).page(head, 1, few_queries=True)]


def _claims_of(receipt: Receipt) -> dict[str, Any]:
    """Empty for a damaged receipt."""
    try:
        return receipt.claims
    except ValueError:
        return {}


def _row(receipt: Receipt) -> dict[str, Any]:
    return {
        "receipt": receipt,
        "time": moment(receipt.issued_at),
        "purpose": labels.PURPOSES.get(receipt.purpose, receipt.purpose),
        "price": str(Price(receipt.micros, receipt.currency)) if receipt.currency else "",
        "is_repeat": not receipt.currency and "repeats" in _claims_of(receipt),
    }
