"""The app's own pages. The well-known files need no route: the middleware serves them."""

from django.apps import apps
from django.urls import include, path

from .views.licensing import licensing

app_name = "terms_exchange"
urlpatterns = [
    path("api/", include("terms_exchange.api.urls")),
    path("licensing/", licensing, name="licensing"),
]

if apps.is_installed("terms_exchange.contrib.subscribers"):
    urlpatterns.append(path("agents/", include("terms_exchange.contrib.subscribers.urls")))
