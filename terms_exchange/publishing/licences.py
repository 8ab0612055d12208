"""Choosing a site's licence. Call these from the `edit` that is given to `publisher.publish`."""

from ..models import Licence, Origin
from ..protocol import licences


def set_licence(origin: Origin, source: bytes | str) -> None:
    """Make this text the origin's licence. With a blank text it has none."""
    origin.licence = None
    if text := licences.normalize(source):
        origin.licence, _ = Licence.objects.get_or_create(
            id=licences.id_of(text), defaults={"text": text}
        )
