"""A statement as JSON, which can be verified, as CSV, and as a page to print."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from rest_framework.serializers import BooleanField, CharField, IntegerField

from ...api.access import address_of
from ...api.outputs import Output, UtcField
from ...ledger.export import as_text, write_csv
from ...protocol import jws
from ...protocol.chain import CHECKPOINT_TYPE
from .models import Statement

FORMATS = ("json", "csv", "html")
CSV_HEADER = (
    *("statement", "month", "payer", "currency", "line"),
    *("purpose", "section", "price", "receipts", "amount", "note"),
)


class SpanSerializer(Output):
    """A receipt is billed if its index is in the range and its iat is below `before`, unless its
    index is at most `previous_until` and its iat is below `since`."""

    after = IntegerField(help_text="The range starts after this index.")
    until = IntegerField(help_text="The range ends here, at the checkpoint.")
    previous_until = IntegerField(help_text="Where the month before ended.")
    since = IntegerField(help_text="The month's start, in Unix seconds.")
    before = IntegerField(help_text="The next month's start, in Unix seconds.")


class LineSerializer(Output):
    purpose = CharField()
    section = CharField(help_text="The top-level folder of the receipts' paths.")
    late = BooleanField(help_text="Dated in an earlier month, and sealed after its close.")
    price = CharField()
    receipts = IntegerField()
    amount = CharField()


class CorrectionSerializer(Output):
    amount = CharField(help_text="Negative for a credit.")
    reason = CharField()
    month = CharField(help_text="Of the statement that it corrects.")


class StatementSummarySerializer(Output):
    id = IntegerField()
    month = CharField(help_text="YYYY-MM.")
    payment = CharField(help_text="The method of payment, such as account or voucher.")
    payer = CharField(help_text="An operator, or an issuer of vouchers.")
    currency = CharField()
    receipts = IntegerField()
    sum = CharField(help_text="Exact.")
    total = CharField(help_text="The sum, rounded to the currency's minor unit.")
    closed_at = UtcField()
    paid_at = UtcField(allow_null=True)


class StatementSerializer(StatementSummarySerializer):
    contact = CharField()
    time_zone = CharField()
    span = SpanSerializer()
    checkpoint = CharField(help_text="The JWS of the log's head at the close.")
    lines = LineSerializer(many=True)
    corrections = CorrectionSerializer(many=True)


def facts_of(statement: Statement) -> dict[str, Any]:
    month = statement.month
    return statement.bill.as_json() | {
        "id": statement.pk,
        "month": str(month),
        "contact": statement.contact,
        "time_zone": month.time_zone,
        "closed_at": int(month.closed_at.timestamp()),
        "paid_at": int(statement.settlement.paid_at.timestamp()) if statement.is_paid else None,
    }


def page_context(statement: Statement) -> dict[str, Any]:
    facts, zone = facts_of(statement), ZoneInfo(statement.month.time_zone)
    # As dates, which no template moves into the reader's own time zone.
    days = {
        name: facts[name] and datetime.fromtimestamp(facts[name], UTC).astimezone(zone).date()
        for name in ("closed_at", "paid_at")
    }
    return {
        "statement": facts | days,
        "is_due": statement.due > 0,
        "credit": str(-statement.due) if statement.due < 0 else "",
        "first_day": statement.month.first_day,
        "has_late_lines": any(item.late for item in statement.bill.lines),
        "checkpoint": jws.read(facts["checkpoint"], CHECKPOINT_TYPE).claims,
    }


def respond(request: HttpRequest, statement: Statement, form: str) -> HttpResponse:
    """Answer with a statement in one of the `FORMATS`."""
    if form == "html":
        context = page_context(statement) | {"site": address_of(request).authority}
        return render(request, "terms_billing/statement.html", context)
    facts = facts_of(statement)
    name = f"statement-{statement.month}-{statement.pk}.{form}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    if form == "csv":
        return HttpResponse(_csv(facts), "text/csv; charset=utf-8", headers=headers)
    return JsonResponse(StatementSerializer(facts).data, headers=headers)


def _csv(facts: dict[str, Any]) -> str:
    rows: list[tuple[object, ...]] = [
        (
            *("late" if line["late"] else "sale", line["purpose"], as_text(line["section"])),
            *(line["price"], line["receipts"], line["amount"], ""),
        )
        for line in facts["lines"]
    ]
    rows += [
        ("correction", "", "", "", "", each["amount"], f"{each['month']}: {each['reason']}")
        for each in facts["corrections"]
    ]
    rows += [
        ("sum", "", "", "", facts["receipts"], facts["sum"], ""),
        ("total", "", "", "", "", facts["total"], ""),
        ("checkpoint", "", "", "", "", "", facts["checkpoint"]),
    ]
    whose = facts["id"], facts["month"], as_text(facts["payer"]), facts["currency"]
    return write_csv([CSV_HEADER, *((*whose, *row) for row in rows)])
