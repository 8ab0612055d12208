"""A response's headers, without Django checking the same names and values for each request."""

from collections.abc import Collection

from django.http import HttpResponseBase
from django.http.response import ResponseHeaders


def names_in(response: HttpResponseBase) -> Collection[str]:
    """Return the names of its headers, in lower case."""
    return response.headers._store.keys()


def add_headers(response: HttpResponseBase, checked: ResponseHeaders) -> None:
    response.headers._store.update(checked._store)


def add_header(response: HttpResponseBase, name: str, value: str) -> None:
    """Only for a value that we wrote, in printable ASCII."""
    response.headers._store[name.lower()] = name, value
