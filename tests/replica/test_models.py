"""Each way in which Django reads a row for us finds what the replica has yet to get."""

import pytest
from django import forms
from django.apps import apps
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import ProtectedError, QuerySet

from terms_exchange.models import Operator, Origin, PathRule, PurposeRule
from terms_exchange.testing import publish_terms
from tests.support.replica import is_ours


@pytest.fixture
def origin(replica):
    revision = publish_terms("Version: 1\nPath: /news/\nPurpose: search allow")
    return Origin.objects.get(revision=revision)


def test_the_replica_lags_until_it_catches_up(replica, origin):
    User.objects.create_user("ann")
    assert (QuerySet(Origin).count(), User.objects.count()) == (0, 0)
    assert len(replica.queries) == 1
    replica.catch_up()
    assert (QuerySet(Origin).count(), User.objects.count()) == (1, 1)


def test_no_manager_of_any_model_reads_the_replica(replica):
    managers = [
        manager
        for model in filter(is_ours, apps.get_models())
        for manager in (model._base_manager, *model._meta.managers)
    ]
    assert {manager.all().db for manager in managers} == {"default"}


def test_a_row_is_reloaded_from_the_primary(replica, origin):
    replica.catch_up()
    deferred = Origin.objects.only("pk").get()
    Origin.objects.update(contact="mailto:desk@news.example")
    origin.refresh_from_db()
    assert origin.contact == deferred.contact == "mailto:desk@news.example"


def test_relations_are_followed_on_the_primary(origin):
    assert PurposeRule.objects.get().path_rule.origin.revision == origin.revisions.get()
    prefetched = PathRule.objects.prefetch_related("origin__revision", "purpose_rules").get()
    assert prefetched.origin.revision.pk == origin.revision_id
    assert len(prefetched.purpose_rules.all()) == 1


def test_validation_sees_a_new_duplicate(origin):
    Operator.objects.create(url="https://bot.example")
    with pytest.raises(ValidationError, match="already exists"):
        Operator(url="https://bot.example").full_clean()
    with pytest.raises(ValidationError, match="already exists"):
        PathRule(origin=origin, path="/news/").full_clean()


def test_a_form_takes_a_new_row_as_a_choice(origin):
    form = forms.modelform_factory(PathRule, fields=["origin", "path"])
    assert form({"origin": origin.pk, "path": "/sport/"}).save().origin == origin
    with pytest.raises(ValidationError, match="origin"):
        PathRule(origin_id=origin.pk + 1, path="/sport/").full_clean()


def test_get_or_create_finds_a_new_row(origin):
    assert origin.path_rules.get_or_create(path="/news/") == (PathRule.objects.get(), False)


def test_a_deletion_finds_the_rows_that_depend_on_it(origin):
    with pytest.raises(ProtectedError):
        origin.delete()
    PathRule.objects.get().delete()
    assert not PurposeRule.objects.exists()
