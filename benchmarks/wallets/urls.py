from django.urls import include, path, re_path

from ..gate.urls import page

urlpatterns = [path("terms/", include("terms_exchange.urls")), re_path("", page)]
