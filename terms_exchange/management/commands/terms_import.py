from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from ...models import Generation, Origin
from ...protocol import terms_txt
from ...protocol.terms import Terms
from ...protocol.urls import MAX_URL_LENGTH, check_url, origin_of
from ...publishing.origins import check_addresses
from ...publishing.publisher import import_terms, routed_blocks
from ...publishing.rules import typed_blocks
from ..arguments import checked, read_file


class Command(BaseCommand):
    help = "Replaces the terms with those of a terms.txt, and publishes them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a terms.txt, or - for standard input")
        parser.add_argument(
            "--origin", metavar="URL", help="the site that the terms are for (default: the first)"
        )
        parser.add_argument(
            "--alias",
            action="append",
            metavar="URL",
            help="another address of the same site; repeat it to list them all",
        )
        parser.add_argument(
            "--contact",
            type=checked(_contact),
            metavar="URL",
            help="an https or mailto URL, which every 402 names",
        )
        parser.add_argument(
            "--mount", metavar="PATH", help="the prefix that the server mounts the site under"
        )
        parser.add_argument(
            "--observe",
            action="store_true",
            help="refuse and charge nothing, and count what would have happened",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            source = read_file(options["file"], terms_txt.MAX_BYTES)
            terms, restricted = terms_txt.parse_draft(source)
            with Generation.locked():
                origin = self._save_origin(terms, options)
                before = origin.revision_id
                revision = import_terms(origin, terms, mount=options["mount"], note="Imported")
        except ValueError as error:
            raise CommandError(f"Nothing was imported from {options['file']}:\n{error}") from None
        if revision.pk == before:
            self.stdout.write(f"The terms for {origin} are unchanged: {revision}.")
        else:
            self.stdout.write(f"Published {revision} for {origin}: {len(terms.blocks):,} path(s).")
        for each in restricted:
            self.stdout.write(f"line {each.line}: {each}.")
        if origin != (default := Origin.objects.first()):
            hosts = default.url if default and default.url else "every other host"
            self.stdout.write(f"This is a site of its own. The terms for {hosts} were left alone.")
        if origin.observe:
            self.stdout.write("Observing only. Import again without --observe to enforce them.")

    def _save_origin(self, terms: Terms, options: dict[str, Any]) -> Origin:
        origin = Origin.objects.first() or Origin()
        # An empty value, as from an unset shell variable, must not replace the default terms.
        if options["origin"] is not None:
            origin = _origin_at(_address(options["origin"]), origin, terms, options["mount"])
        if options["alias"]:
            origin.aliases = [_address(alias) for alias in options["alias"]]
        origin.contact = options["contact"] or origin.contact
        origin.observe = options["observe"]
        check_addresses(origin)
        origin.save()
        return origin


def _address(url: str) -> str:
    return origin_of(check_url(url))


def _contact(url: str) -> str:
    if len(url) > MAX_URL_LENGTH:
        raise ValueError(f"a URL is at most {MAX_URL_LENGTH} characters")
    return terms_txt.check_link(url)


def _origin_at(url: str, first: Origin, terms: Terms, mount: str | None) -> Origin:
    for origin in Origin.objects.all():
        if url in origin.urls:
            return origin
    if first.url or not first.pk:
        return Origin(url=url)
    # The same terms again, now with an address, name the first site. Other terms are another's.
    if routed_blocks(first, terms, mount) != typed_blocks(first):
        return Origin(url=url)
    first.url = url
    return first
