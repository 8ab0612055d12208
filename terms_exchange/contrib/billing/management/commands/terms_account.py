from argparse import BooleanOptionalAction
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from .....management.arguments import checked
from .....models import Generation
from .....protocol.money import Price
from .....protocol.urls import operator_of
from ... import books
from ...forms import AMOUNTS, AccountForm, parse_positive_amount
from ...models import Account

_SETTINGS = [name for name in AccountForm.base_fields if name != "operator"]


class Command(BaseCommand):
    help = "Opens or changes an operator's account. What is not given stays as it is."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "operator", type=checked(operator_of), metavar="URL", help="its Signature-Agent URL"
        )
        parser.add_argument("--currency", help="such as USD; a new account needs one")
        parser.add_argument(
            "--credit-limit",
            metavar="N",
            help='the most it may owe, or "none" for no limit; a new account starts at 0',
        )
        parser.add_argument(
            "--contract-price",
            metavar="N",
            help='in place of every published price; 0 for a free deal, or "none"',
        )
        parser.add_argument(
            "--standing-agreement",
            action=BooleanOptionalAction,
            help="charge it even when a request offers no price",
        )
        parser.add_argument("--suspended", action=BooleanOptionalAction)
        parser.add_argument("--contact", metavar="TEXT", help="a name and address for statements")
        parser.add_argument("--email", metavar="ADDRESS")
        money, amount = parser.add_mutually_exclusive_group(), checked(parse_positive_amount)
        money.add_argument("--top-up", type=amount, metavar="N", help="record money received")
        money.add_argument("--refund", type=amount, metavar="N", help="record money paid back")
        parser.add_argument(
            "--reference", default="", help="of that transfer; with one, a second run adds nothing"
        )
        parser.add_argument("--note", default="", help="on that transfer, for staff only")

    def handle(self, *args: Any, **options: Any) -> None:
        micros = options["top_up"] or -(options["refund"] or 0)
        if not micros and (options["reference"] or options["note"]):
            raise CommandError("--reference and --note need --top-up or --refund.")
        with Generation.locked():
            account = self._save(options)
            if micros:
                self._record(account, Price(micros, account.currency), options)
        self.stdout.write(_describe(account))

    def _record(self, account: Account, amount: Price, options: dict[str, Any]) -> None:
        reference, note = options["reference"], options["note"]
        try:
            is_new = books.record_transfer(account.operator, amount, reference=reference, note=note)
        except ValueError as error:
            raise CommandError(f"Nothing was changed: {error}.") from None
        if not is_new:
            self.stderr.write(
                f"The reference {reference!r} is recorded already, so no money moved."
            )

    def _save(self, options: dict[str, Any]) -> Account:
        account = Account.objects.filter(operator=options["operator"]).first()
        if account and all(options[name] is None for name in _SETTINGS):
            return account
        data = {}
        for field in AccountForm(instance=account):
            given = options[field.name]
            data[field.name] = field.value() if given is None else given
        form = AccountForm(data, instance=account)
        # An amount that is given with a new currency is in it, even if the number is the same.
        form.edited.update(name for name in AMOUNTS if options[name] is not None)
        if not form.is_valid():
            errors = [f"--{f.name.replace('_', '-')}: {e}" for f in form for e in f.errors]
            raise CommandError(" ".join(errors))
        saved: Account = form.save()
        return saved


def _describe(account: Account) -> str:
    def money(micros: int) -> Price:
        return Price(micros, account.currency)

    limit, price = account.credit_limit, account.contract_price
    facts = [
        f"The account of {account} owes {' and '.join(map(str, account.debts()))}",
        "with no credit limit" if limit is None else f"with a credit limit of {money(limit)}",
    ]
    if price is not None:
        facts.append(f"at a contract price of {money(price)}" if price else "on a free deal")
    if account.standing_agreement:
        facts.append("under a standing agreement")
    sentences = [f"{', '.join(facts)}."]
    balances = account.balances()
    if limit == 0 or any(each.micros for each in balances):
        sentences.append(f"Its prepaid balance is {' and '.join(map(str, balances))}.")
    if account.suspended:
        sentences.append("It is suspended.")
    if limit == 0 and price != 0 and balances[0].micros <= 0:
        sentences.append("It can buy nothing until it is topped up, or you give --credit-limit.")
    return " ".join(sentences)
