from cms.models import PageContent
from cms.sitemaps import CMSSitemap
from django.conf.urls.i18n import i18n_patterns
from django.contrib import admin
from django.contrib.sitemaps.views import sitemap
from django.contrib.syndication.views import Feed
from django.urls import include, path
from django.views.decorators.cache import cache_page
from djangocms_text.models import Text


class FullText(Feed):
    title = "Everything"
    link = "/"

    def items(self):
        return PageContent.objects.filter(language="en")

    def item_description(self, item):
        texts = Text.objects.filter(placeholder__in=item.placeholders.all())
        return "".join(text.body for text in texts)


urlpatterns = [
    path("terms/", include("terms_exchange.urls")),
    path("api/", include("djangocms_rest.urls")),
    path("feed.xml", cache_page(60)(FullText())),
    path("sitemap.xml", sitemap, {"sitemaps": {"pages": CMSSitemap}}),
    *i18n_patterns(path("admin/", admin.site.urls), path("", include("cms.urls"))),
]
