from terms_exchange.runtime import worker


def count_directories(get_response):
    """Say how many key directories the worker holds, which is too little to show in its size."""

    def middleware(request):
        response = get_response(request)
        response["Directories"] = len(worker.current().keyring._held)
        return response

    return middleware
