from django.apps import AppConfig

from ..pages.apps import require_apps


class WagtailConfig(AppConfig):
    name = "terms_exchange.contrib.wagtail"
    label = "terms_wagtail"

    def ready(self) -> None:
        require_apps(self, "django.contrib.admin")

        from ..pages.adapter import register
        from . import copies, signals
        from .adapter import WagtailAdapter

        register(WagtailAdapter())
        signals.connect()
        copies.install()
