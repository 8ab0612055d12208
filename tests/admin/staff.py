"""Staff with chosen permissions, and what their pages say."""

from html import unescape

from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission, User
from django.test import Client
from django.urls import reverse
from django.utils.html import strip_tags

from .terms.editor import fields_of

# What a stranger may send. If it reaches a page unescaped, the page holds "<img".
MARKUP = "<img src=x onerror=alert(1)>"


def staff_with(*codenames):
    user = User.objects.create_user("-".join(codenames)[:150] or "nobody", is_staff=True)
    user.user_permissions.set([Permission.objects.get(codename=name) for name in codenames])
    client = Client()
    client.force_login(user)
    return client


def url(name, *args):
    return reverse(f"admin:terms_exchange_{name}", args=args)


def text_of(response):
    """Return what a reader sees. Markup that was let through vanishes from it."""
    assert response.status_code == 200
    return " ".join(unescape(strip_tags(response.text)).split())


def send(client, page, **changes):
    """Submit the form of a page that may be out of date. None clears a checkbox."""
    data = {name: value for name, value in (fields_of(page) | changes).items() if value is not None}
    return client.post(page.wsgi_request.get_full_path(), data, follow=True)


def history():
    return [entry.get_change_message() for entry in LogEntry.objects.order_by("pk")]
