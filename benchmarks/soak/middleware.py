import os

from django.utils.deprecation import MiddlewareMixin

from terms_exchange.runtime import worker


class Gauges(MiddlewareMixin):
    """Say which worker answered, and how many key directories it holds."""

    def process_response(self, request, response):
        response["Worker"] = os.getpid()
        # They are too little to show in the worker's size.
        response["Directories"] = len(worker.current().keyring._held)
        return response
