import os
from unittest.mock import patch

from django.conf import settings


def name_worker(get_response):
    """Say which process answered, so that a test can tell that it reached them all."""

    def middleware(request):
        response = get_response(request)
        response["Worker"] = os.getpid()
        return response

    return middleware


def one_rate_window(get_response):
    """Make the first rate window last until `RATE_WINDOW_END`, so that no count starts anew."""
    patch("terms_exchange.gate.authorize.MINUTE", settings.RATE_WINDOW_END).start()
    return get_response
