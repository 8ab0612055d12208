"""Statements through the API. The docstrings go into the schema."""

from datetime import date
from http import HTTPStatus

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request

from ...api.base import ApiView, Audience
from ...api.inputs import MAX_INDEX, Input
from ...api.outputs import Output
from ...api.problems import Problem
from ...audit.statements import parse_month
from ...payments import registry
from . import account_api, documents
from .models import Statement


class StatementsQuery(Input):
    after = serializers.IntegerField(
        default=0, min_value=0, max_value=MAX_INDEX, help_text="Start after this id."
    )
    month = serializers.CharField(required=False, help_text="YYYY-MM.")
    limit = serializers.IntegerField(
        default=100, min_value=1, max_value=1000, help_text="The most statements on a page."
    )

    def validate_month(self, text: str) -> date:
        try:
            return parse_month(text)
        except ValueError as error:
            raise serializers.ValidationError(f"{error}.") from None


class StatementQuery(Input):
    format = serializers.ChoiceField(documents.FORMATS, default="json")


class StatementPageSerializer(Output):
    results = documents.StatementSummarySerializer(many=True)
    next = serializers.CharField(allow_null=True, help_text="The next page's URL.")


class _StatementView(ApiView):
    audience = Audience.SITE_AND_OPERATORS

    def visible(self) -> QuerySet[Statement]:
        statements = Statement.objects.select_related("month", "settlement").order_by("pk")
        if operator := self.caller.scope():
            own = registry.invoiced(to_operators_only=True)
            return statements.filter(payment__in=own, payer=operator)
        return statements


class StatementList(_StatementView):
    """List monthly statements, oldest first. Only on sites that have the billing app."""

    query_serializer = StatementsQuery
    answer_serializer = StatementPageSerializer

    def get(self, request: Request) -> HttpResponseBase:
        statements, limit = self.visible().filter(pk__gt=self.query["after"]), self.query["limit"]
        if "month" in self.query:
            statements = statements.filter(month__first_day=self.query["month"])
        found = list(statements[: limit + 1])
        following = self.link(after=found[limit - 1].pk) if len(found) > limit else None
        return self.answer(
            {"results": [*map(documents.facts_of, found[:limit])], "next": following}
        )


class StatementDetail(_StatementView):
    """Get a statement as JSON, CSV or a page to print. Only on sites that have the billing app."""

    query_serializer = StatementQuery
    answer_serializer = documents.StatementSerializer
    download_types = ("text/csv", "text/html")
    problems = (HTTPStatus.NOT_FOUND,)

    def get(self, request: Request, id: int) -> HttpResponseBase:
        if statement := self.visible().filter(pk=id).first():
            return documents.respond(self.http_request, statement, self.query["format"])
        raise Problem(HTTPStatus.NOT_FOUND, "not-found", "You have no statement with that id.")


urlpatterns = [
    path("account/", account_api.OwnAccount.as_view(), name="api-account"),
    path("account/journal/", account_api.OwnJournal.as_view(), name="api-journal"),
    path("statements/", StatementList.as_view(), name="api-statements"),
    path("statements/<int:id>/", StatementDetail.as_view(), name="api-statement"),
]
