"""The change page of a row that several people, and commands, may edit at once."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext

from ..forms import SharedRowForm
from ..models import Generation
from .display import admin_url
from .form_routes import FormRoutes


class SharedRowAdmin(FormRoutes):
    """Saves only what the editor changed. Its form must be a `SharedRowForm`."""

    form = SharedRowForm
    # The views behind the buttons beside the form. Such a button submits the form, with the name
    # of its view as `_then`, so that what was typed is saved first.
    button_views: tuple[str, ...] = ()

    class Media:
        js = ("terms_exchange/unsaved.js", "terms_exchange/drafts.js")

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Reading the body first also keeps a slow upload from holding the lock.
        if not request.POST:
            return super().changeform_view(request, *args, **kwargs)
        with Generation.locked():
            return super().changeform_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        # The gate and the API note a row's last use without taking the lock.
        obj.save(update_fields=form.changed_columns if change else None)
        if self._button_view(request) and form.has_changed():
            self.message_user(request, gettext("Saved your changes to %s.") % obj)

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        """Record the values, where Django would name only the fields."""
        parts = [gettext("Added.")] if add else []
        return " ".join([*parts, *form.describe_changes(is_new=add)]) or []

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return super().log_change(request, obj, message) if message else None

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        if view := self._button_view(request):
            # A request of its own, so that a view that fetches keys does not hold the lock.
            return HttpResponseRedirect(admin_url(self, view, obj.pk), preserve_request=True)
        return super().response_change(request, obj)

    def render_change_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if self._button_view(request):
            problem = gettext("Nothing was done. Correct the form, then press the button again.")
            self.message_user(request, problem, messages.ERROR)
        return super().render_change_form(request, *args, **kwargs)

    def _button_view(self, request: HttpRequest) -> str | None:
        view = request.POST.get("_then")
        return view if view in self.button_views else None
