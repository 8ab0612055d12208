from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save
from django.utils.translation import gettext_lazy as _


class SubscribersConfig(AppConfig):
    name = "terms_exchange.contrib.subscribers"
    label = "terms_subscribers"
    verbose_name = _("Subscribers' agents")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from ...gate import tokens
        from ...models import Generation
        from . import connections
        from .models import Connection

        tokens.set_connection_check(connections.scopes_now)
        post_delete.connect(Generation.advance, sender=Connection)
        # With no sender, since a proxy of the user model sends under its own name.
        post_save.connect(connections.end_if_deactivated)
