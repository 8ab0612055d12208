"""Statements: closing a month, reading what it bills, correcting it and invoicing it."""

from datetime import date
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import router, transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, re_path
from django.utils.formats import date_format
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from ....models.fields import digest
from ....protocol.money import Price
from .. import books, closing, documents, dues, invoicing
from ..dues import Dues
from ..models import Books, Invoice, InvoiceSettings, Month, Statement
from ..statement_forms import CorrectionForm
from .invoice_mail import send_waiting
from .payments import PaymentPages
from .states import state_badge


class PaidFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("unpaid", gettext("Unpaid")),
            ("overdue", gettext("Overdue")),
            ("nothing", gettext("Credit, or nothing to pay")),
            ("paid", gettext("Paid")),
            ("overpaid", gettext("Overpaid")),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() is None:
            return queryset
        if self.value() == "paid":
            return queryset.filter(settlement__isnull=False)
        if self.value() == "overpaid":
            return queryset.filter(settlement__is_overpaid=True)
        if self.value() == "overdue":
            return queryset.filter(invoices__in=dues.overdue(Invoice.objects.all()))
        # No total is stored, so the database cannot tell these two apart.
        unsettled = queryset.filter(settlement__isnull=True)
        nothing_due = [each.pk for each in unsettled if Dues.of(each).outstanding <= 0]
        choose = unsettled.exclude if self.value() == "unpaid" else unsettled.filter
        return choose(pk__in=nothing_due)


@admin.register(Statement)
class StatementAdmin(PaymentPages):
    list_display = ("payer", "period", "payment", "total", "invoice", "state")
    list_filter = (PaidFilter, "payment", "month")
    search_fields = ("payer",)
    ordering = ("-month__first_day", "pk")

    def get_urls(self) -> list[URLPattern]:
        view, name = self.admin_site.admin_view, "terms_billing_statement_{}".format
        # One transaction around all of a close would hold up every paid request on SQLite.
        close = transaction.non_atomic_requests(router.db_for_write(Statement))
        file = rf"^(?P<object_id>\d+)/statement\.(?P<form>{'|'.join(documents.FORMATS)})$"
        return [
            path("close/", close(view(require_POST(self.close_view))), name=name("close")),
            path("<object_id>/invoice/", view(self.invoice_view), name=name("invoice")),
            path("<object_id>/correct/", view(self.correct_view), name=name("correct")),
            re_path(file, view(self.file_view), name=name("file")),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Statement]:
        return dues.statements()

    def has_add_permission(self, request: HttpRequest) -> bool:
        """The permission is for closing a month. No statement is typed in."""
        return False

    def may_close(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request)

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        """The admin's index links to the page for whoever may press its button."""
        has_page = self.has_view_permission(request) or self.may_close(request)
        return super().get_model_perms(request) | {"view": has_page}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        due = closing.next_month()
        context = {
            "title": gettext("Statements"),
            "due": due,
            "has_ended": due and closing.has_ended(due),
            "may_close": self.may_close(request),
            "invoicing": InvoiceSettings.load(),
        }
        if self.may_close(request) and not self.has_view_permission(request):
            context["title"] = gettext("Close a month")
            return self.render(request, "statement/close.html", context)
        return super().changelist_view(request, context | (extra_context or {}))

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        statement = self.visible(request, object_id)
        last = Month.objects.latest("first_day")
        corrections = [
            (Price(each.micros, statement.currency), each.reason, each.pk <= last.corrected_until)
            for each in statement.corrections.all()
        ]
        return self.page(
            request,
            statement,
            "statement/detail.html",
            title=gettext("Statement %d") % statement.pk,
            later_corrections=corrections,
        )

    def file_view(self, request: HttpRequest, object_id: str, form: str) -> HttpResponse:
        return documents.respond(request, self.visible(request, object_id), form)

    def close_view(self, request: HttpRequest) -> HttpResponse:
        if not self.may_close(request):
            raise PermissionDenied
        try:
            # The button names its month, so that an old page does not close the one after.
            first_day = date.fromisoformat(f"{request.POST.get('month')}-01")
        except ValueError:
            raise BadRequest("The month must be given as YYYY-MM.") from None
        try:
            month, is_new = closing.close(first_day)
        except closing.ClosingError as error:
            self.message_user(request, str(error), messages.ERROR)
        else:
            done = gettext("Closed %s.") if is_new else gettext("%s was closed already.")
            self.message_user(request, done % self._name(month))
            self._say_what_was_invoiced(request, month)
        return redirect(self.url("statement_changelist"))

    def invoice_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        statement = self.visible(request, object_id)
        if not request.user.has_perm("terms_billing.add_invoice"):
            raise PermissionDenied
        context: dict[str, Any] = {"title": gettext("Issue an invoice")}
        try:
            if request.method == "POST":
                with Books.locked():
                    if request.POST.get("shown") == _digest(invoicing.draft(Dues.read(statement))):
                        invoice = invoicing.issue(statement)
                        done = gettext("Issued %s.") % invoice
                        self.log_change(request, statement, done)
                        self.message_user(request, done)
                        return redirect(self.url("invoice_change", invoice.pk))
                changed = gettext("The details have changed meanwhile. Check them again.")
                self.message_user(request, changed, messages.ERROR)
            draft = invoicing.draft(Dues.read(statement))
        except books.Refused as error:
            context["obstacle"] = error
        else:
            context |= {"invoice": draft, "facts": draft.sums.as_json(), "shown": _digest(draft)}
        return self.page(request, statement, "statement/invoice.html", **context)

    def correct_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        statement = self.visible(request, object_id, to_change=True)
        form = CorrectionForm(request.POST if request.method == "POST" else None, statement)
        if not form.is_valid():
            title = gettext("Add a correction")
            return self.page(request, statement, "statement/correct.html", title=title, form=form)
        micros = form.cleaned_data["amount"]
        if books.correct(statement, micros, form.cleaned_data["reason"]):
            done = gettext("A correction of %s goes on the next statement.")
            done %= str(Price(micros, statement.currency))
            self.log_change(request, statement, done)
            self.message_user(request, done)
        else:
            repeated = gettext("It has this correction already. For a second, change the reason.")
            self.message_user(request, repeated, "warning")
        return redirect(self.url("statement_change", statement.pk))

    @admin.display(description=_("month"), ordering="month__first_day")
    def period(self, statement: Statement) -> str:
        return self._name(statement.month)

    @admin.display(description=_("total"))
    def total(self, statement: Statement) -> str:
        return f"{statement.bill.total} {statement.currency}"

    @admin.display(description=_("invoice"))
    def invoice(self, statement: Statement) -> Invoice | None:
        return Dues.of(statement).invoice

    @admin.display(description=_("state"))
    def state(self, statement: Statement) -> str:
        return state_badge(Dues.of(statement).state)

    def _say_what_was_invoiced(self, request: HttpRequest, month: Month) -> None:
        if not InvoiceSettings.load().issues_at_close:
            return
        if lacking := invoicing.uninvoiced(month):
            problem = gettext(
                "Statements that got no invoice: %d. An invoice needs the buyer's name and "
                "address. Open each statement to issue one."
            )
            self.message_user(request, problem % len(lacking), messages.WARNING)
        send_waiting(request)

    @staticmethod
    def _name(month: Month) -> str:
        return date_format(month.first_day, "YEAR_MONTH_FORMAT")


def _digest(draft: Invoice) -> str:
    """Ties the button to the draft that was shown, since an invoice cannot be changed."""
    return str(digest(repr([field.value_from_object(draft) for field in draft._meta.fields])))
