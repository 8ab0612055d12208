"""The page on which a reader connects agents, and revokes them."""

from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.debug import sensitive_variables
from django.views.decorators.http import require_http_methods

from ...ended_sessions import NOTHING_CHANGED, UNSENT, outlasts_session
from ...runtime import worker
from ...submissions import once
from . import connections
from .forms import ConnectForm


@outlasts_session
@never_cache
@xframe_options_deny
@login_required
@csrf_protect
@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_variables()
def agents(request: HttpRequest) -> HttpResponse:
    form = ConnectForm(request.POST if request.method == "POST" else None)
    origin = _origin(request)
    if origin and form.is_valid():
        operator = form.cleaned_data["operator"]
        try:
            token = once(request, lambda: connections.connect(request.user, operator, origin)[1])
        except connections.NothingToDelegate:
            pass  # The page says so.
        except connections.TooManyConnections:
            form.add_error(None, _("You have as many agents as you may. Revoke one first."))
        else:
            if connection := token and connections.find(token):
                # No redirect, which would have to carry the token in a URL, a cookie or a session.
                return _page(request, "token.html", connection=connection, token=token)
            repeated = _(
                "This form has made a token already, and it cannot be shown again. "
                "To get another, press Connect."
            )
            form.add_error(None, repeated)
    granted = connections.granted_scopes(request.user)
    return _page(
        request,
        "agents.html",
        notice=NOTHING_CHANGED if UNSENT in request.GET and not form.is_bound else "",
        form=form,
        scopes=sorted(granted),
        is_offered=bool(origin) and form.fields["operator"].queryset.exists(),  # type: ignore[attr-defined]
        connections=_listed(request.user, granted),
    )


@outlasts_session
@never_cache
@login_required
@csrf_protect
def revoke(request: HttpRequest, pk: UUID) -> HttpResponse:
    if request.method == "POST":
        connections.connections_of(request.user).filter(pk=pk).delete()
    page = reverse("terms_exchange:subscribers:agents")
    return redirect(f"{page}?{UNSENT}" if UNSENT in request.GET else page)


def _listed(user: Any, granted: frozenset[str]) -> list[Any]:
    """Return a reader's connections, each with what the gate would make of its token now."""
    listed: list[Any] = [*connections.connections_of(user).filter(expires_at__gt=timezone.now())]
    for each in listed:
        each.scopes_left = sorted(connections.scopes_left(each, granted))
        if not connections.is_operator_trusted(each):
            each.problem = _("This site no longer accepts agents from this operator.")
        elif not each.scopes_left:
            each.problem = _("Your account no longer has the access that it was given.")
    return listed


def _page(request: HttpRequest, name: str, **context: Any) -> HttpResponse:
    return render(request, f"terms_subscribers/{name}", context)


def _origin(request: HttpRequest) -> str | None:
    """Return the `aud` that the gate would accept here, or None if it would accept none."""
    snapshot = worker.current().snapshot
    site = snapshot.site_for(request) if snapshot else None
    if site is None:
        return None
    address = site.address_of(request)
    if address.authority in site.audiences(address):
        return address.origin
    return site.url or None
