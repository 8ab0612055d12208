from argparse import ArgumentParser
from textwrap import indent
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from .....protocol.terms_txt import TermsError
from ...coverage import report
from ...generating import regenerate


class Command(BaseCommand):
    help = (
        "List the routes that serve governed text outside its rule, and the rules that match no "
        "page. Exits with 1 if there are any."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--regenerate",
            action="store_true",
            help="first bring the generated paths up to date, as after a bulk change to pages",
        )

    def handle(self, **options: Any) -> None:
        if options["regenerate"]:
            try:
                regenerate()
            except TermsError as error:
                raise CommandError(f"Nothing was published: {error}.") from None
        found, unchecked = report()
        for finding in found:
            self.stdout.write(f"{finding.subject} on {finding.site}")
            self.stdout.write(indent(f"{finding.problem}\n{finding.advice}", "  "))
            self.stdout.write(indent(finding.fix_text, "    ") + "\n")
        for path in unchecked:
            self.stdout.write(f"Not checked: the feed {path}")
        if found:
            raise CommandError(f"Findings: {len(found)}")
        self.stdout.write("Nothing was found.")
