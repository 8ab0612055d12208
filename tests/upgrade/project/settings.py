"""A site whose settings stay as they are across an upgrade. UPGRADE_SITE says where its data is."""

import json
import os
from pathlib import Path

import pymysql

pymysql.install_as_MySQLdb()

_site = json.loads(os.environ["UPGRADE_SITE"])
# For the site's exports and archives, and what its operators keep.
FOLDER = Path(_site["folder"])
INSTALLED_CMS = _site["cms"]

DATABASES = {"default": _site["database"]}
SECRET_KEY = "only-for-tests"
ALLOWED_HOSTS = [".example"]
ROOT_URLCONF = "tests.upgrade.project.urls"
STATIC_URL = "/static/"
TIME_ZONE = "Europe/Berlin"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English")]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TERMS_EXCHANGE = {"SUBSCRIBER_SCOPES": lambda user: ["read:members"]}
INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "terms_exchange",
    "terms_exchange.contrib.billing",
    "terms_exchange.contrib.subscribers",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "terms_exchange.middleware.TermsExchangeMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
_context_processors = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [Path(__file__).parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": _context_processors},
    }
]

if INSTALLED_CMS == "wagtail":
    INSTALLED_APPS += [
        "wagtail.users",
        "wagtail.documents",
        "wagtail.images",
        "wagtail.search",
        "wagtail.admin",
        "wagtail",
        "taggit",
        "terms_exchange.contrib.pages",
        "terms_exchange.contrib.wagtail",
    ]
    WAGTAIL_SITE_NAME = "News"
    WAGTAILADMIN_BASE_URL = "https://news.example"
elif INSTALLED_CMS == "cms":
    INSTALLED_APPS += [
        "django.contrib.sites",
        "terms_exchange.contrib.pages",
        "terms_exchange.contrib.djangocms",
        "cms",
        "menus",
        "sekizai",
        "treebeard",
    ]
    MIDDLEWARE.insert(1, "django.middleware.locale.LocaleMiddleware")
    MIDDLEWARE += [
        "cms.middleware.user.CurrentUserMiddleware",
        "cms.middleware.page.CurrentPageMiddleware",
        "cms.middleware.toolbar.ToolbarMiddleware",
        "terms_exchange.contrib.djangocms.middleware.PageTermsMiddleware",
    ]
    _context_processors += [
        "django.template.context_processors.i18n",
        "sekizai.context_processors.sekizai",
        "cms.context_processors.cms_settings",
    ]
    SITE_ID = 1
    CMS_CONFIRM_VERSION4 = True
    CMS_TEMPLATES = [("page.html", "Page")]
