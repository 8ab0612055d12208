from django.apps import AppConfig, apps
from django.core.exceptions import ImproperlyConfigured


class WagtailConfig(AppConfig):
    name = "terms_exchange.contrib.wagtail"
    label = "terms_wagtail"

    def ready(self) -> None:
        for needed in ("terms_exchange.contrib.pages", "django.contrib.admin"):
            if not apps.is_installed(needed):
                raise ImproperlyConfigured(f'{self.name} needs "{needed}" in INSTALLED_APPS.')

        from ..pages.adapter import register
        from . import copies, signals
        from .adapter import WagtailAdapter

        register(WagtailAdapter())
        signals.connect()
        copies.install()
