"""Where a reader who was refused can sign in."""

from django.apps import apps
from django.conf import settings
from django.shortcuts import resolve_url


def sign_in_url() -> str:
    """Return `LOGIN_URL`, or what an app has in its place, which is "" for no such page.

    An app does that with `terms_sign_in_url(url)` on its AppConfig.
    """
    url = resolve_url(settings.LOGIN_URL)
    for app in apps.get_app_configs():
        if replace := getattr(app, "terms_sign_in_url", None):
            url = replace(url)
    return url
