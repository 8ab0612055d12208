from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from ... import journal, sign_ups
from ...models import Funds


class Command(BaseCommand):
    help = "Checks prepaid balances against their journals, or turns sign-ups on or off."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("check", help="fail unless each journal sums to its balance")
        switch = actions.add_parser("sign-ups", help="whether operators may open accounts")
        switch.add_argument("state", nargs="?", choices=["on", "off"])

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "check":
            if differences := journal.differences():
                raise CommandError("\n".join(differences))
            self.stdout.write(
                f"Each journal sums to its balance ({Funds.objects.count()} checked)."
            )
            return
        if options["state"]:
            sign_ups.set_open(options["state"] == "on")
        self.stdout.write(f"Sign-ups are {'on' if sign_ups.are_open() else 'off'}.")
