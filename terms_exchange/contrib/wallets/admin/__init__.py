"""The pages in Django's admin. Importing a module registers its own."""

from . import payments, revoked

__all__ = ["payments", "revoked"]
