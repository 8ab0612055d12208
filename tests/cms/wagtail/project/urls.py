from django.conf import settings
from django.contrib import admin
from django.contrib.syndication.views import Feed
from django.urls import include, path
from wagtail.api.v2.router import WagtailAPIRouter
from wagtail.api.v2.views import PagesAPIViewSet
from wagtail.contrib.sitemaps.views import sitemap

from .models import Article


class Headlines(Feed):
    title, link = "News", "/"

    def items(self):
        return Article.objects.live()

    def item_link(self, item):
        return item.full_url


class FullText(Headlines):
    def item_description(self, item):
        return item.body


router = WagtailAPIRouter("wagtailapi")
router.register_endpoint("pages", PagesAPIViewSet)

outside_the_tree = [
    path("django-admin/", admin.site.urls),
    path("admin/", include("wagtail.admin.urls")),
    path("documents/", include("wagtail.documents.urls")),
    path("api/v2/", router.urls),
    path("feed/", FullText()),
    path("feed/<slug:topic>/", FullText()),
    path("headlines/", Headlines()),
    path("sitemap.xml", sitemap),
]
if settings.HAS_API_V3:
    from wagtail.api.v3.urls import api

    outside_the_tree.append(path("api/v3/", api.urls))
urlpatterns = [*outside_the_tree, path("", include("wagtail.urls"))]
