from django.apps import AppConfig
from django.core.signals import setting_changed
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class TermsExchangeConfig(AppConfig):
    name = "terms_exchange"
    verbose_name = _("Terms for crawlers")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from . import checks  # noqa: F401 (registers them)
        from .crawlers import shipped
        from .models import sqlite
        from .models.generation import edited
        from .payments import registry, vouchers
        from .runtime import worker

        registry.register(vouchers.Vouchers)
        edited.connect(worker.on_edit)
        post_migrate.connect(shipped.on_post_migrate, sender=self)
        setting_changed.connect(worker.on_setting_changed)
        connection_created.connect(sqlite.protect_transactions)
