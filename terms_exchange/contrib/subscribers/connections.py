"""Issuing a reader's tokens, and telling the gate what each is still good for."""

import logging
from datetime import timedelta
from hashlib import sha256
from threading import Lock
from time import time
from typing import Any

from cachetools import TTLCache, cached
from django.contrib.auth import get_user_model
from django.db.models import QuerySet
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from ...conf import config
from ...gate.tokens import CONNECTION_PREFIX
from ...ledger.signing import active_key
from ...models import Generation, Operator
from ...models.base import on_primary
from ...protocol.tokens import TokenIssuer
from ...runtime import worker
from ...stores.contract import unavailable
from .models import Connection, Pseudonym

DAY = 24 * 3600
LIFETIME = 365 * DAY
MAX_CONNECTIONS = 20
# How long a worker believes the hook, and for how many tokens.
RECHECK_SECONDS = 240
MAX_REMEMBERED = 10_000

logger = logging.getLogger(__name__)


class NothingToDelegate(Exception):
    """The site grants this reader no scope."""


class TooManyConnections(Exception):
    """The reader must revoke a connection first."""


def granted_scopes(user: Any) -> frozenset[str]:
    """Return what `SUBSCRIBER_SCOPES` grants a reader now."""
    hook = config().subscriber_scopes
    granted = (hook(user) if hook and user.is_active else None) or ()
    # A lone string is a list of scopes as a token spells it, not a list of letters.
    return frozenset((granted if isinstance(granted, str) else " ".join(granted)).split())


def connections_of(user: Any) -> QuerySet[Connection]:
    return Connection.objects.filter(pseudonym__user=user).select_related("pseudonym__operator")


@sensitive_variables("token")
def connect(user: Any, operator: Operator, site: str) -> tuple[Connection, str]:
    """Return a new connection and its token, which is not stored. `site` is an origin."""
    # The request's copy of the reader may come from a replica.
    user = on_primary(get_user_model()).filter(pk=user.pk).first()
    scope = user and " ".join(sorted(granted_scopes(user)))
    if not scope:
        raise NothingToDelegate
    issuer = TokenIssuer(site, active_key())
    now = time()
    # Only the day: two operators could match tokens that were issued seconds apart.
    into_day = now % DAY
    # The lock keeps simultaneous requests under the cap.
    with Generation.locked():
        connections_of(user).filter(expires_at__lte=timezone.now()).delete()
        if connections_of(user).count() >= MAX_CONNECTIONS:
            raise TooManyConnections
        pseudonym, _ = Pseudonym.objects.get_or_create(user=user, operator=operator)
        expires_at = timezone.now() + timedelta(seconds=LIFETIME - into_day)
        connection = Connection(pseudonym=pseudonym, scope=scope, expires_at=expires_at)
        token = issuer.delegation(
            site=site,
            operator=operator.url,
            subject=pseudonym.subject.hex,
            scope=scope,
            now=now - into_day,
            lifetime=LIFETIME,
            token_id=CONNECTION_PREFIX + connection.id.hex,
        )
        connection.digest = _digest(token)
        connection.save(force_insert=True)
    return connection, token


@sensitive_variables("token")
def find(token: str) -> Connection | None:
    """Return a token's connection, unless it was revoked."""
    rows = Connection.objects.select_related("pseudonym__operator")
    return rows.filter(digest=_digest(token)).first()


def scopes_now(token: str, generation: str | None) -> frozenset[str]:
    """Return those of a token's scopes that its reader still has, or raise `ValueError`."""
    return _look_up(_digest(token), generation)


def is_operator_trusted(connection: Connection) -> bool:
    return connection.pseudonym.operator.standing == Operator.Standing.APPROVED


def scopes_left(connection: Connection, granted: frozenset[str]) -> frozenset[str]:
    return granted.intersection(connection.scope.split())


def end_if_deactivated(instance: Any, created: bool, **kwargs: Any) -> None:
    if isinstance(instance, get_user_model()) and not created and not instance.is_active:
        connections_of(instance).delete()


# Revoking changes the generation, which outdates every answer. A refusal is never remembered.
@cached(TTLCache(MAX_REMEMBERED, RECHECK_SECONDS), lock=Lock())
def _look_up(digest: str, generation: str | None) -> frozenset[str]:
    rows = Connection.objects.select_related("pseudonym__user", "pseudonym__operator")
    connection = worker.current().database.run(rows.filter(digest=digest).first)
    if connection is None or not is_operator_trusted(connection):
        raise ValueError("its connection has ended, or never was; ask the reader for a new token")
    try:
        granted = granted_scopes(connection.pseudonym.user)
    except Exception as error:
        logger.exception("SUBSCRIBER_SCOPES failed, so a reader's agent was refused")
        # Not as invalid, or the agent would throw a good token away.
        raise unavailable() from error
    if scopes := scopes_left(connection, granted):
        return scopes
    raise ValueError("its reader no longer has the access that it names")


def _digest(token: str) -> str:
    return sha256(token.encode()).hexdigest()
