"""The page for buyers: prices, the licence, and each way to pay."""

from .pages import licence_version, licensing

__all__ = ["licence_version", "licensing"]
