"""Admin routes whose forms can be sent twice, or after the session has ended."""

from functools import wraps
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import ResolverMatch, URLPattern, reverse

from ..ended_sessions import NOTHING_CHANGED, UNSENT, outlasts_session, page_of_unsent_form
from ..submissions import View, answer_repeats

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Any]
else:
    _ModelAdmin = admin.ModelAdmin


class FormRoute(URLPattern):
    def resolve(self, path: str) -> ResolverMatch | None:
        # Wrapped this late so as to come before any check for sign-in, such as the one that
        # Wagtail puts around each route of its admin.
        if match := super().resolve(path):
            match.func = outlasts_session(match.func)
        return match


class FormRoutes(_ModelAdmin):
    """Covers each route of a `ModelAdmin`. `submissions` says what its views must keep to."""

    @property
    def urls(self) -> list[URLPattern]:
        return [
            FormRoute(each.pattern, self._guard(each.callback), each.default_args, each.name)
            for each in super().urls
        ]

    def _guard(self, view: View) -> View:
        guarded = answer_repeats(view)

        @wraps(view)
        def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if request.method != "GET":
                return guarded(request, *args, **kwargs)
            if UNSENT in request.GET and self.admin_site.has_permission(request):
                # By this tag, the page's script knows to put back what was typed.
                messages.warning(request, NOTHING_CHANGED, extra_tags="terms-unsent")
                return HttpResponseRedirect(page_of_unsent_form(request))
            response = view(request, *args, **kwargs)
            if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
                # The address of a button, which has no page of its own.
                name = f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist"
                return HttpResponseRedirect(reverse(name, current_app=self.admin_site.name))
            return response

        return wrapper
