from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _

from ..pages.apps import require_apps


class DjangoCmsConfig(AppConfig):
    name = "terms_exchange.contrib.djangocms"
    label = "terms_djangocms"
    verbose_name = _("Terms for django CMS")

    def ready(self) -> None:
        require_apps(self, "cms")

        from ..pages.adapter import register
        from . import caches, changes
        from .adapter import DjangoCms
        from .checks import check_middleware

        register(DjangoCms())
        caches.install()
        changes.install()
        checks.register(check_middleware)
