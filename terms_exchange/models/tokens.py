"""Read-only tokens for the API."""

import secrets
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from .base import Model

# Lets a secret scanner recognise a token.
PREFIX = "terms_"
# So that a client paging through the log does not write on every request.
LAST_USE_PRECISION = timedelta(minutes=1)


class ApiToken(Model):
    name = models.CharField(_("name"), max_length=100, help_text=_("Who or what will use it."))
    # A fast hash will do: the secret is 256 random bits, not a password.
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    last_used_at = models.DateTimeField(_("last used"), null=True, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        ordering = ("-pk",)
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return self.name

    def make_secret(self) -> str:
        """Return a new secret, of which the token keeps only the digest. It does not save."""
        secret = PREFIX + secrets.token_urlsafe(32)
        self.digest = _digest(secret)
        return secret

    def issue(self) -> str:
        """Save the token with a new secret, and return the secret."""
        secret = self.make_secret()
        self.save()
        return secret

    @classmethod
    def find(cls, secret: str) -> Self | None:
        """Return the unrevoked token that has this secret."""
        return cls.objects.filter(digest=_digest(secret), revoked_at=None).first()

    @classmethod
    def use(cls, secret: str) -> Self | None:
        """Find the token, and note its use."""
        token = cls.find(secret)
        now = timezone.now()
        if token and not token._was_used_around(now):
            cls.objects.filter(pk=token.pk).update(last_used_at=now)
        return token

    def _was_used_around(self, now: datetime) -> bool:
        # A clock that was ahead may have dated the last use in the future.
        return self.last_used_at is not None and abs(now - self.last_used_at) < LAST_USE_PRECISION


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
