"""The tests' site, with two open pages whose views use transactions."""

from time import sleep

from django.contrib.auth.models import Group
from django.db import transaction
from django.http import HttpResponse
from django.urls import include, path

# Long enough for the gate to try a write while the transaction is open.
WORK_SECONDS = 0.02


@transaction.atomic
def read(request):
    count = Group.objects.count()
    sleep(WORK_SECONDS)
    return HttpResponse(str(count))


@transaction.atomic
def read_then_write(request):
    count = Group.objects.count()
    sleep(WORK_SECONDS)
    Group.objects.create(name=f"Group {count}")
    return HttpResponse(str(count))


urlpatterns = [
    path("news/read", read),
    path("news/read-then-write", read_then_write),
    path("", include("tests.site.urls")),
]
