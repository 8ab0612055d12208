"""An editor who submits the admin's forms as a browser would."""

from urllib.parse import urlencode

from django.contrib.auth.models import Permission, User
from django.test import Client

from terms_exchange.models import Origin
from tests.support.forms import fields_of

ROOT = "/admin/terms_exchange/pathrule/"


class Editor:
    def __init__(self, name, permission="change_terms"):
        self.user = User.objects.create_user(name, is_staff=True)
        self.user.user_permissions.add(Permission.objects.get(codename=permission))
        self.client = Client()
        self.client.force_login(self.user)

    def open(self, route="", **query):
        return self.client.get(f"{ROOT}{route}?{urlencode(query)}")

    def submit(self, page, changes=None, *, to=None):
        """Send a page's form with `changes`. None clears a checkbox."""
        data = {k: v for k, v in (fields_of(page) | (changes or {})).items() if v is not None}
        url = ROOT + to if to else page.wsgi_request.get_full_path()
        return self.client.post(url, data, follow=True)

    def edit(self, path, changes):
        return self.submit(self.open("edit/", path=path), changes)

    def add(self, path, changes=None):
        return self.submit(self.open("add/"), {"path": path, **(changes or {})})

    def agree(self, page, changes=None):
        """Answer yes to "Is this what you want?"."""
        return self.submit(page, {"anyway": " ".join(page.context["risks"]), **(changes or {})})

    def confirm(self, page):
        return self.submit(page, {"apply": "1"})


def published():
    return Origin.objects.first().revision.text


def section(path):
    """Return the published lines below a path."""
    return published().split(f"Path: {path}\n")[1].split("\n\n")[0].splitlines()
