"""The test site with a stand-in for a card processor, and a page that kills its worker."""

import os
import signal

from django.http import JsonResponse
from django.urls import include, path

from terms_exchange.contrib.billing import journal, top_ups


class Card(top_ups.TopUpView):
    way = "test-card"

    def post(self, request, amount):
        return JsonResponse({"url": f"https://cards.example/pay/{self.amount.amount}"})


def webhook(request, reference):
    operator, micros = request.GET["operator"], int(request.GET["micros"])
    options = {"kind": journal.Kind.TOP_UP, "source": "card", "reference": reference}
    return JsonResponse({"is_new": journal.record(operator, micros, "USD", **options)})


top_ups.register(
    top_ups.Way(
        name="test-card", path="account/test-card/AMOUNT/", takes=bool, steps=lambda example: []
    )
)

urlpatterns = [
    path("terms/api/account/test-card/<str:amount>/", Card.as_view()),
    path("webhook/<reference>/", webhook),
    path("news/fatal", lambda request: os.kill(os.getpid(), signal.SIGKILL)),
    path("", include("tests.site.urls")),
]
