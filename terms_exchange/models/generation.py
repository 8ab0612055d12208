"""How a worker learns that what it compiled is out of date."""

from typing import Any, ClassVar, Self, TypeVar
from uuid import uuid4

from django.db import models
from django.dispatch import Signal

from .base import Model, PrimaryQuerySet, Singleton

_Model = TypeVar("_Model", bound=models.Model)

# Sent in the process that made an edit, from inside its transaction.
edited = Signal()


class Generation(Singleton):
    # Random rather than counted, so that a rollback or a restored backup never repeats one.
    token = models.CharField(max_length=32, default="")

    class Meta:
        default_permissions = ()

    @classmethod
    def current(cls) -> str:
        return cls.objects.values_list("token", flat=True).first() or ""

    @classmethod
    def advance(cls, **kwargs: Any) -> None:
        with cls.locked() as row:
            row.token = uuid4().hex
            row.save()
            edited.send(cls)


class CompiledQuerySet(PrimaryQuerySet[_Model]):
    """Covers the bulk writes, which send no signal."""

    def update(self, **kwargs: Any) -> int:
        with Generation.locked():
            Generation.advance()
            return super().update(**kwargs)

    def bulk_create(self, *args: Any, **kwargs: Any) -> list[_Model]:
        with Generation.locked():
            Generation.advance()
            return super().bulk_create(*args, **kwargs)


class Compiled(Model):
    """A row that workers hold in memory. Each write to it advances the generation."""

    objects: ClassVar[models.Manager[Self]] = CompiledQuerySet.as_manager()

    class Meta:
        abstract = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for signal in (models.signals.post_save, models.signals.post_delete):
            signal.connect(Generation.advance, sender=cls)
