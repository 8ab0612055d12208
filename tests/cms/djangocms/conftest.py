from django.apps import apps

if apps.is_installed("terms_exchange.contrib.djangocms"):
    from .fixtures import cms, crawler, newsroom, pages  # noqa: F401
else:
    # ../test_djangocms.py runs them.
    collect_ignore_glob = ["*"]
