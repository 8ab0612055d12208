"""Whose signatures the site knows: operators, token issuers, and their keys."""

from typing import Any, ClassVar, Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ..protocol.keys import KeySet
from ..protocol.terms import Purpose
from ..protocol.tokens import normalize_issuer
from ..protocol.urls import MAX_URL_LENGTH, check_url, directory_of, operator_of
from .base import Model, PrimaryQuerySet, choices
from .fields import ExactCharField
from .generation import Compiled, CompiledQuerySet

MAX_DIRECTORY_URL_LENGTH = 320
MAX_RATE_LIMIT = 2**31 - 1


def issuer_url(text: str) -> str:
    """Return an issuer's URL as it is stored, or raise `ValueError`."""
    return normalize_issuer(check_url(text))


class KeyOwner(Compiled):
    # A JWK Set. While it is there, nothing is fetched and no other key counts.
    pinned_keys = models.JSONField(_("pinned keys"), null=True, blank=True)

    class Meta:
        abstract = True

    def pinned(self) -> KeySet | None:
        return KeySet.from_json(self.pinned_keys) if self.pinned_keys else None


class OperatorQuerySet(CompiledQuerySet["Operator"]):
    def update(self, **kwargs: Any) -> int:
        return super().update(**{"known": True, **kwargs})


class Operator(KeyOwner):
    class Standing(models.TextChoices):
        NEW = "new", _("new")
        APPROVED = "approved", _("approved")
        REVOKED = "revoked", _("revoked")

    url = ExactCharField(_("address"), max_length=MAX_URL_LENGTH, unique=True)
    standing = models.CharField(_("standing"), max_length=16, choices=Standing, default="new")
    purpose = models.CharField(
        _("assigned purpose"), max_length=16, choices=choices(Purpose), blank=True
    )
    rate_limit = models.PositiveIntegerField(_("requests a minute"), null=True, blank=True)
    # Besides its own host.
    referrer_hosts = models.JSONField(_("sends visitors from"), default=list, blank=True)
    # False for a stranger: an operator that signed a request, and that staff never touched.
    known = models.BooleanField(default=True, editable=False)
    first_seen = models.DateTimeField(_("first seen"), default=timezone.now, editable=False)
    last_seen = models.DateTimeField(_("last seen"), null=True, editable=False)

    objects: ClassVar[models.Manager[Self]] = OperatorQuerySet.as_manager()
    # For the gate's own bookkeeping, which is no edit by staff.
    sightings: ClassVar[models.Manager[Self]] = PrimaryQuerySet.as_manager()

    class Meta:
        verbose_name = _("operator")
        verbose_name_plural = _("operators")

    def __str__(self) -> str:
        return self.url

    def save(self, **kwargs: Any) -> None:
        self.url = operator_of(self.url)
        self.known = True
        if kwargs.get("update_fields"):
            kwargs["update_fields"] = {*kwargs["update_fields"], "known"}
        super().save(**kwargs)

    @property
    def keys_url(self) -> str:
        return directory_of(self.url)


class Issuer(KeyOwner):
    class Kind(models.TextChoices):
        DELEGATION = "delegation", _("delegation")
        VOUCHER = "voucher", _("voucher")

    url = ExactCharField(_("address"), max_length=MAX_URL_LENGTH)
    kind = models.CharField(_("issues"), max_length=16, choices=Kind)
    keys_url = models.CharField(_("keys URL"), max_length=MAX_DIRECTORY_URL_LENGTH, blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["url", "kind"], name="terms_exchange_one_per_kind"),
        )
        verbose_name = _("issuer")
        verbose_name_plural = _("issuers")

    def __str__(self) -> str:
        return f"{self.url} ({self.get_kind_display()})"

    def save(self, **kwargs: Any) -> None:
        self.url = normalize_issuer(self.url)
        super().save(**kwargs)


class KeyDirectory(Model):
    """The keys last fetched from a URL, shared by all workers. Times are Unix seconds."""

    url = ExactCharField(max_length=MAX_DIRECTORY_URL_LENGTH)
    keys = models.JSONField()
    fetched_at = models.FloatField()
    expires_at = models.FloatField()
    checked_at = models.FloatField()
    error = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        constraints = (models.UniqueConstraint(fields=["url"], name="terms_exchange_one_per_url"),)

    def __str__(self) -> str:
        return self.url
