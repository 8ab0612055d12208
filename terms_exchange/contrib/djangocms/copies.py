"""Pages that have another's text. django CMS keeps no record of what was copied from where."""

import re
from collections.abc import Iterator

from cms.models import CMSPlugin, PageContent
from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.db import models, router

from ..pages.feeds import FULL_TEXT

# A link inside a text is a tag with an id, which a copy changes. `strip_tags` is too slow for all.
_TAG = re.compile("<[^<>]*>")


def originals() -> Iterator[tuple[str, str]]:
    """Yield each page whose longest text an older page has too, with the oldest such page."""
    public = PageContent.objects.using(router.db_for_write(PageContent))
    page_of = dict(public.values_list("pk", "page"))
    longest: dict[int, tuple[int, int]] = {}
    for content, html in _plugin_texts():
        if content in page_of and len(text := _TAG.sub("", html or "")) >= FULL_TEXT:
            longest[content] = max(longest.get(content, (0, 0)), (len(text), hash(text)))
    oldest: dict[tuple[int, int], int] = {}
    for page, digest in sorted((page_of[content], each) for content, each in longest.items()):
        if (original := oldest.setdefault(digest, page)) != page:
            yield str(page), str(original)


def _plugin_texts() -> Iterator[tuple[int, str | None]]:
    """Yield each text field of each plugin on a public page, with the id of its PageContent."""
    on_pages = {
        "placeholder__content_type": ContentType.objects.get_for_model(PageContent),
        # With versioning, this leaves out drafts and old versions.
        "placeholder__object_id__in": PageContent.objects.values("pk"),
    }
    for model in apps.get_models():
        if not issubclass(model, CMSPlugin) or model._meta.proxy:
            continue
        for field in model._meta.local_concrete_fields:
            if isinstance(field, models.TextField):
                plugins = (
                    model._base_manager.using(router.db_for_write(model))
                    .filter(**on_pages)
                    .order_by()
                )
                yield from plugins.values_list("placeholder__object_id", field.name).iterator()
