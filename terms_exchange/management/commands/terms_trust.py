from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from ...discovery.listing import MAX_BYTES
from ...discovery.pinning import keys_to_pin
from ...models import Generation, Issuer, Operator
from ...models.trust import MAX_RATE_LIMIT, issuer_url
from ...protocol.terms import Purpose
from ...protocol.urls import check_https_url, operator_of
from ..arguments import checked, read_file


class Command(BaseCommand):
    help = "Adds or changes an operator, or an issuer of delegations or vouchers."

    def add_arguments(self, parser: CommandParser) -> None:
        subjects = parser.add_subparsers(dest="subject", required=True)

        operator = subjects.add_parser("operator", help="a crawler's or an agent's operator")
        operator.add_argument("url", type=checked(operator_of), help="its Signature-Agent URL")
        keys = operator.add_mutually_exclusive_group()
        keys.add_argument("--jwks", metavar="FILE", help="pin its keys, so that none are fetched")
        keys.add_argument("--unpin", action="store_true", help="fetch its keys again")
        standing = operator.add_mutually_exclusive_group()
        standing.add_argument("--approve", action="store_true")
        standing.add_argument("--revoke", action="store_true")
        operator.add_argument(
            "--purpose",
            choices=[*map(str, Purpose), "none"],
            help="the purpose of its signed requests that declare none",
        )
        operator.add_argument(
            "--rate-limit",
            type=checked(_rate_limit),
            metavar="PER_MINUTE",
            help='a number, or "default"',
        )

        issuer = subjects.add_parser("issuer", help="an issuer of tokens")
        issuer.add_argument("url", type=checked(issuer_url), help="the iss of its tokens")
        issuer.add_argument("--kind", required=True, choices=Issuer.Kind.values)
        keys = issuer.add_mutually_exclusive_group(required=True)
        keys.add_argument("--jwks", metavar="FILE", help="pin its keys")
        keys.add_argument("--jwks-url", type=checked(check_https_url), metavar="URL")

    def handle(self, *args: Any, **options: Any) -> None:
        pinned = None if options["jwks"] is None else _read_keys(options["jwks"])
        with Generation.locked():
            save = _save_operator if options["subject"] == "operator" else _save_issuer
            self.stdout.write(save(options, pinned))


def _save_operator(options: dict[str, Any], pinned: dict[str, Any] | None) -> str:
    changes: dict[str, Any] = {"known": True}
    if pinned or options["unpin"]:
        changes["pinned_keys"] = pinned
    if options["approve"]:
        changes["standing"] = Operator.Standing.APPROVED
    if options["revoke"]:
        changes["standing"] = Operator.Standing.REVOKED
    if purpose := options["purpose"]:
        changes["purpose"] = "" if purpose == "none" else purpose
    if limit := options["rate_limit"]:
        changes["rate_limit"] = None if limit == "default" else int(limit)
    # Only these columns: the gate adds operators, and notes their visits, without the lock.
    operator, _ = Operator.objects.update_or_create(changes, url=options["url"])
    return f"Operator {operator} is {operator.standing}, with {_describe_keys(operator)}."


def _save_issuer(options: dict[str, Any], pinned: dict[str, Any] | None) -> str:
    issuer, _ = Issuer.objects.update_or_create(
        url=options["url"],
        kind=options["kind"],
        defaults={"pinned_keys": pinned, "keys_url": options["jwks_url"] or ""},
    )
    return f"Issuer {issuer} is trusted, with {_describe_keys(issuer)}."


def _describe_keys(owner: Operator | Issuer) -> str:
    pinned = owner.pinned()
    return f"keys from {owner.keys_url}" if pinned is None else f"{len(pinned)} pinned key(s)"


def _read_keys(path: str) -> dict[str, Any]:
    try:
        return keys_to_pin(read_file(path, MAX_BYTES))
    except ValueError as error:
        raise CommandError(f"No keys were read from {path}: {error}.") from None


def _rate_limit(text: str) -> str:
    if text != "default" and not (text.isdecimal() and 0 < int(text) <= MAX_RATE_LIMIT):
        raise ValueError('give a whole number above zero, or "default"')
    return text
