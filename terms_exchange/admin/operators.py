"""Operators: the queue of new ones, and what staff decide about each."""

from typing import TYPE_CHECKING, Any, NamedTuple

from django.contrib import admin, messages
from django.db.models import Case, Count, F, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from ..models import Generation, Operator
from . import labels
from .display import admin_url, badge, page
from .key_owners import KeyOwnerAdmin
from .trust_forms import OperatorForm, default_purpose_label

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Standing = Operator.Standing


class StandingChange(NamedTuple):
    """A change of standing, and the words for it."""

    view: str
    button: "StrOrPromise"
    question: "StrOrPromise"
    effect: "StrOrPromise"
    done: "StrOrPromise"


DECISIONS: dict[str, StandingChange] = {
    Standing.APPROVED: StandingChange(
        "approve",
        _("Approve"),
        _("Approve this operator?"),
        _("It may also use the rules that are for approved operators only. Prices still apply."),
        _("Approved %s."),
    ),
    Standing.REVOKED: StandingChange(
        "revoke",
        _("Revoke"),
        _("Revoke this operator?"),
        _(
            "Its signed requests are refused wherever your terms are enforced. Its receipts stay. "
            "If it stops signing, it gets what any unidentified visitor gets."
        ),
        _("Revoked %s."),
    ),
    Standing.NEW: StandingChange(
        "reset",
        _("Mark as new"),
        _("Mark this operator as new?"),
        _("Your terms apply to it, except the rules that are for approved operators only."),
        _("Marked %s as new."),
    ),
}
# Above the list, since the admin's filter panel would push each row's buttons out of sight.
_TABS: labels.Labels = {
    Standing.NEW: _("New, to review"),
    Standing.APPROVED: _("Approved"),
    Standing.REVOKED: _("Revoked"),
}
_TONES: dict[str, str] = {
    Standing.NEW: "warning",
    Standing.APPROVED: "good",
    Standing.REVOKED: "bad",
}


@admin.register(Operator)
class OperatorAdmin(KeyOwnerAdmin):
    form = OperatorForm
    list_display = ("url", "standing_badge", "key_summary", "assigned_purpose", "last_seen")
    ordering = (
        Case(When(standing=Standing.NEW, then=0), default=1).asc(),
        F("last_seen").desc(nulls_last=True),
    )
    actions = ("approve", "revoke", "check_keys")
    button_views = ("check_keys", *(decision.view for decision in DECISIONS.values()))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.decide_view)
        decisions = [
            path(
                f"<int:pk>/{decision.view}/",
                view,
                {"standing": standing},
                name=f"terms_exchange_operator_{decision.view}",
            )
            for standing, decision in DECISIONS.items()
        ]
        return [*decisions, *super().get_urls()]

    def has_delete_permission(self, request: HttpRequest, obj: Operator | None = None) -> bool:
        # A revoked operator would come back as new with its next request. Asked about no operator
        # in particular, the answer is also no, which keeps bulk deletion off the list.
        is_deletable = obj is not None and obj.standing != Standing.REVOKED
        return is_deletable and super().has_delete_permission(request, obj)

    def get_list_display(self, request: HttpRequest) -> Any:
        return (*self.list_display, *(["buttons"] if self.has_change_permission(request) else []))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        # Another address would be another operator, and would free this one of its revocation.
        return ("url", "standing_details", "first_seen", "last_seen", "key_details") if obj else ()

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        identity = self.get_readonly_fields(request, obj)[1:] or ("url", "standing")
        return [
            (None, {"fields": identity}),
            (gettext("How it is treated"), {"fields": ("purpose", "rate_limit", "referrer_hosts")}),
            *self.pin_fieldsets(request, obj),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        counts = dict(Operator.objects.values_list("standing").annotate(Count("pk")))
        tabs = [(name, label, counts.get(name, 0)) for name, label in _TABS.items()]
        context = {"title": gettext("Operators"), "tabs": tabs, **(extra_context or {})}
        return super().changelist_view(request, context)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if operator := context["original"]:
            context["decisions"] = self._choices(operator, *DECISIONS)
            context["shown_standing"] = _shown_standing(request, operator)
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("standing"), ordering="standing")
    def standing_badge(self, operator: Operator) -> str:
        return badge(operator.get_standing_display().capitalize(), _TONES[operator.standing])

    @admin.display(description=_("Standing"))
    def standing_details(self, operator: Operator) -> str:
        parts = self.standing_badge(operator), DECISIONS[operator.standing].effect
        return format_html_join(" ", "{}", zip(parts))

    @admin.display(description=_("purpose"), ordering="purpose")
    def assigned_purpose(self, operator: Operator) -> object:
        return labels.PURPOSES.get(operator.purpose) or default_purpose_label(operator.url)

    @admin.display(description=_("decide"))
    def buttons(self, operator: Operator) -> str:
        # They sit in the list's own form, which has the CSRF token.
        button = '<button class="button terms-{2}" formaction="{0}" formnovalidate>{1}</button>'
        choices = self._choices(operator, Standing.APPROVED, Standing.REVOKED)
        shown = '<input type="hidden" name="standing-{}" value="{}">{}'
        buttons = format_html_join(" ", button, choices)
        return format_html(shown, operator.pk, operator.standing, buttons)

    @admin.action(permissions=["change"], description=_("Approve selected operators"))
    def approve(self, request: HttpRequest, queryset: QuerySet[Operator]) -> None:
        count = self._decide(request, queryset, Standing.APPROVED)
        message = ngettext("Approved %d operator.", "Approved %d operators.", count)
        self.message_user(request, message % count)

    @admin.action(permissions=["change"], description=_("Revoke selected operators"))
    def revoke(self, request: HttpRequest, queryset: QuerySet[Operator]) -> None:
        count = self._decide(request, queryset, Standing.REVOKED)
        message = ngettext("Revoked %d operator.", "Revoked %d operators.", count)
        self.message_user(request, message % count)

    def decide_view(self, request: HttpRequest, pk: int, standing: str) -> HttpResponse:
        operator, decision = self.owner_to_change(request, pk), DECISIONS[standing]
        if request.method != "POST":
            context = {"operator": operator, "decision": decision, "standing": standing}
            return page(self, request, "decide.html", title=decision.question, **context)
        row = Operator.objects.filter(pk=pk)
        self._decide(request, row, standing)
        if row.filter(standing=standing).exists():
            self.message_user(request, decision.done % operator.url)
        back = request.POST.get("next", "")
        is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
        return redirect(back if is_ours else admin_url(self, "changelist"))

    def _choices(self, operator: Operator, *standings: str) -> list[tuple[str, object, str]]:
        others = [DECISIONS[standing] for standing in standings if standing != operator.standing]
        return [
            (admin_url(self, each.view, operator.pk), each.button, each.view) for each in others
        ]

    def _decide(self, request: HttpRequest, queryset: QuerySet[Operator], standing: str) -> int:
        with Generation.locked():
            changing = queryset.exclude(standing=standing)
            if operators := [
                each for each in changing if self._may_decide(request, each, standing)
            ]:
                Operator.objects.filter(pk__in=[each.pk for each in operators]).update(
                    standing=standing
                )
            for operator in operators:
                self.log_change(request, operator, DECISIONS[standing].done % operator.url)
        return len(operators)

    def _may_decide(self, request: HttpRequest, operator: Operator, standing: str) -> bool:
        """Warn if the editor has not seen a colleague's decision. Only revoking then goes ahead."""
        if _shown_standing(request, operator) == operator.standing:
            return True
        is_revoking = standing == Standing.REVOKED
        if is_revoking:
            text = gettext("Someone else had marked %(url)s as %(standing)s meanwhile.")
        else:
            text = gettext(
                "Someone else has marked %(url)s as %(standing)s meanwhile, so it stays that way. "
                "To overrule them, decide again."
            )
        facts = {"url": operator.url, "standing": operator.get_standing_display()}
        self.message_user(request, text % facts, messages.WARNING)
        return is_revoking


def _shown_standing(request: HttpRequest, operator: Operator) -> str:
    """Return the standing that the operator had when the editor's page was opened."""
    return request.POST.get(f"standing-{operator.pk}", operator.standing)
