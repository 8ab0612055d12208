from argparse import BooleanOptionalAction
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from .....management.arguments import checked
from .....models import Generation
from .....protocol.money import Price
from .....protocol.urls import operator_of
from ...forms import AMOUNTS, AccountForm
from ...models import Account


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

    def handle(self, *args: Any, **options: Any) -> None:
        with Generation.locked():
            account = Account.objects.filter(operator=options["operator"]).first()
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
            self.stdout.write(_describe(form.save()))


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
    if account.suspended:
        sentences.append("It is suspended.")
    if limit == 0 and price != 0:
        sentences.append("It can buy nothing on credit until you give --credit-limit.")
    return " ".join(sentences)
