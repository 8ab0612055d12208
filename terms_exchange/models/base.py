"""What the models share: where they are read from, and how their rows may change."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Any, ClassVar, NoReturn, Self, TypeVar

from django.db import models, router, transaction

from ..compat import GuardedQuerySet, ReadsWhereItWrites
from . import sql

_Model = TypeVar("_Model", bound=models.Model)


def choices(enum: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.value) for member in enum]


def on_primary(model: type[_Model]) -> models.QuerySet[_Model]:
    """Return another app's rows as they are now, where its own manager might read a replica."""
    return model._default_manager.using(router.db_for_write(model))


class PrimaryQuerySet(ReadsWhereItWrites[_Model]):
    """The queryset of every model of the app."""


class Model(models.Model):
    objects: ClassVar[models.Manager[Self]] = PrimaryQuerySet.as_manager()

    class Meta:
        abstract = True
        # Django follows a relation, reloads a row and loads a deferred field through this manager.
        # A subclass gets the name even if its own Meta does not inherit from this one.
        base_manager_name = "objects"

    @classmethod
    def atomic(cls) -> transaction.Atomic:
        return transaction.atomic(using=router.db_for_write(cls))

    def clean_fields(self, exclude: Collection[str] | None = None) -> None:
        """Django looks for a foreign key's row on a replica, which may not have it yet."""
        skipped = set(exclude or ())
        for field in self._meta.fields:
            if isinstance(field, models.ForeignKey) and field.name not in skipped:
                rows = on_primary(field.remote_field.model)
                if rows.filter(pk=getattr(self, field.attname)).exists():
                    skipped.add(field.name)
        super().clean_fields(skipped)


class Singleton(Model):
    """A table of one row, which doubles as a lock."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)

    class Meta:
        abstract = True

    @classmethod
    def load(cls) -> Self:
        return cls.objects.filter(pk=1).first() or cls()

    @classmethod
    @contextmanager
    def locked(cls) -> Iterator[Self]:
        """Open a transaction that holds the row until it ends."""
        with cls.atomic():
            # A write, because SQLite has no FOR UPDATE and cannot wait to upgrade a read lock.
            if not cls.objects.filter(pk=1).update(id=1):
                defaults = {field.name: field.get_default() for field in cls._meta.fields}
                sql.insert_if_absent(cls, tuple(defaults), [*defaults.values()])
            yield cls.objects.select_for_update().get(pk=1)


class AppendOnlyError(TypeError):
    """Something tried to change or remove a row that is kept for good."""


def _refuse(model: type[models.Model]) -> NoReturn:
    raise AppendOnlyError(f"A {model._meta.verbose_name} cannot be changed or deleted.")


class AppendOnlyQuerySet(GuardedQuerySet[_Model]):
    def refuse(self) -> NoReturn:
        _refuse(self.model)

    def update(self, **kwargs: Any) -> NoReturn:
        _refuse(self.model)

    def delete(self) -> NoReturn:
        _refuse(self.model)

    # As on QuerySet: a manager must not offer it.
    delete.queryset_only = True  # type: ignore[attr-defined]

    def bulk_update(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse(self.model)

    def bulk_create(  # type: ignore[override]
        self,
        objs: Any,
        batch_size: int | None = None,
        ignore_conflicts: bool = False,
        update_conflicts: bool = False,
        **kwargs: Any,
    ) -> list[_Model]:
        if update_conflicts:
            _refuse(self.model)
        return super().bulk_create(objs, batch_size, ignore_conflicts)


class AppendOnly(Model):
    objects: ClassVar[models.Manager[Self]] = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True
        base_manager_name = "objects"

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse(type(self))
