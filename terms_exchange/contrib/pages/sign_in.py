"""Django's default LOGIN_URL, which a CMS's catch-all route makes look like a page."""

from django.conf import global_settings
from django.urls import is_valid_path

from .adapter import registered
from .routes import Route


def replace_dead_default(url: str) -> str:
    adapter = registered()
    if adapter is None or url != global_settings.LOGIN_URL:
        return url
    match = is_valid_path(url)
    if match and not adapter.serves_pages(Route(url, match.func, tuple(match.namespaces))):
        return url
    return adapter.sign_in_url()
