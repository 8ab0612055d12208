from django.conf import settings
from django.contrib import admin
from django.http import HttpResponse
from django.urls import include, path, re_path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("terms/", include("terms_exchange.urls")),
    re_path("^(?:news|members|private|trial|library)/", lambda request: HttpResponse("A story.")),
]
if settings.INSTALLED_CMS == "wagtail":
    urlpatterns += [path("wagtail/", include("wagtail.admin.urls"))]
if settings.INSTALLED_CMS:
    urlpatterns += [path("", include(f"{settings.INSTALLED_CMS}.urls"))]
