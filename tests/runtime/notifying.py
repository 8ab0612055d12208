from terms_exchange.runtime.notices import notify


def middleware(get_response):
    """Have staff told about each request."""

    def handle(request):
        notify("visit", request.path, "Subject", "Body")
        return get_response(request)

    return handle
