"""Leading a form that outlived its session through sign-in, and back to its page."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import CsrfViewMiddleware
from django.utils.encoding import escape_uri_path
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.utils.translation import gettext_lazy as _
from django.views.decorators.csrf import csrf_exempt

View = Callable[..., HttpResponseBase]

# In the query of the page that follows sign-in. Its value is the address of the form's page.
UNSENT = "_unsent"
NOTHING_CHANGED = _("Nothing was changed, because your session had ended. Please try again.")


def outlasts_session(view: View) -> View:
    """Turn a POST whose session has ended into a GET with `UNSENT`, and check any other's token.

    The view must itself send anonymous visitors to sign in, and show `NOTHING_CHANGED` afterwards.
    """

    # Django's middleware would otherwise answer first, and say nothing of the form.
    @csrf_exempt
    @login_not_required
    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.method == "POST" and not request.user.is_authenticated:
            return _start_over(request)
        if refusal := CsrfViewMiddleware(view).process_view(request, view, args, kwargs):
            # Signing in again, as in another tab, outdates the token of each page that is open.
            was_ours = _referring_page(request) and "csrfmiddlewaretoken" in request.POST
            return _start_over(request) if was_ours else refusal
        return view(request, *args, **kwargs)

    return wrapper


def page_of_unsent_form(request: HttpRequest) -> str:
    page = request.GET.get(UNSENT, "")
    is_ours = page.startswith("/") and url_has_allowed_host_and_scheme(page, None)
    return page if is_ours else escape_uri_path(request.path)


def _start_over(request: HttpRequest) -> HttpResponseBase:
    query = urlencode({UNSENT: _referring_page(request) or request.get_full_path()})
    return HttpResponseRedirect(f"{escape_uri_path(request.path)}?{query}")


def _referring_page(request: HttpRequest) -> str:
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return ""
    return urlsplit(referrer)._replace(scheme="", netloc="").geturl()
