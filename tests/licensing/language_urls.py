from django.conf.urls.i18n import i18n_patterns
from django.urls import include, path

from tests.site import views

urlpatterns = i18n_patterns(
    path("terms/", include("terms_exchange.urls")), path("news/", views.page)
)
