from typing import Any

from django import template
from django.db.models import Q

from ..models import Origin, PathRule
from ..publishing.modes import describe_mode

register = template.Library()


@register.inclusion_tag("admin/terms_exchange/observe_banner.html")
def observe_banner() -> dict[str, Any]:
    """Say which sites and paths are only observed, if any is."""
    with_paths = PathRule.objects.filter(observe=True).values("origin")
    origins = Origin.objects.filter(Q(observe=True) | Q(pk__in=with_paths))
    sites = [(origin, describe_mode(origin)) for origin in origins]
    return {"sites": sites, "has_several": bool(sites) and Origin.objects.count() > 1}
