"""These follow the API's root, which no terms govern."""

from django.db import connections, transaction
from django.urls import path

from . import api, views

# Under ATOMIC_REQUESTS a stranger's request would open a transaction, and an outage would be a 500.
webhook = views.webhook
for alias in connections:
    webhook = transaction.non_atomic_requests(alias)(webhook)

urlpatterns = [
    path("account/checkout/<str:amount>/", api.StartCheckout.as_view(), name="api-checkout"),
    path("stripe/return/", views.returned, name="stripe-return"),
    path("stripe/webhook/", webhook, name="stripe-webhook"),
]
