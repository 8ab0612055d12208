"""Each of the app's admin routes is guarded, in whichever optional app it is added."""

from django.apps import apps
from django.contrib import admin

from terms_exchange.admin.dashboard import DashboardAdmin
from terms_exchange.admin.form_routes import FormRoute
from terms_exchange.models import Operator


def unguarded_routes(site):
    """Nothing shows which views take a POST, so each is taken to. The dashboard has no form."""
    admins = [site.get_model_admin(m) for m in apps.get_models() if site.is_registered(m)]
    ours = [each for each in admins if each.opts.app_config.name.startswith("terms_exchange")]
    assert ours
    return [
        f"{each}: {route.pattern}"
        for each in ours
        if not isinstance(each, DashboardAdmin)
        for route in each.urls
        if not isinstance(route, FormRoute)
    ]


def test_every_route_can_take_a_repeat_and_an_ended_session():
    assert unguarded_routes(admin.site) == []


def test_a_plain_model_admin_is_found():
    site = admin.AdminSite(name="plain")
    site.register(Operator)
    assert "terms_exchange.ModelAdmin: add/" in unguarded_routes(site)
