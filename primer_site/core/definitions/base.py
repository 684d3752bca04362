"""What providers, toolsets, policies and agents share: one way to be saved, audited and deleted."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar, Self

from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from pydantic_core import to_jsonable_python

from primer_site.core import audit
from primer_site.core.db import locks
from primer_site.core.errors import Conflict
from primer_site.core.ids import new_id, validate_id
from primer_site.core.models import User
from primer_site.core.registry import Registry

MAX_USERS_NAMED = 10

# By model: functions that name what uses one of its rows.
users_of: Registry[Callable[[Any], Iterable[str]]] = Registry()
# By model and stage: the function that takes the locks which deleting some of its rows needs.
locks_to_delete: Registry[Callable[[Any], None]] = Registry()


def lock_for_deleting(definitions: Iterable["Definition"]) -> None:
    """In the order of `core.db.locks`, and before any of their rows is locked."""
    locks.take_definitions()
    by_kind = defaultdict(list)
    for definition in definitions:
        for each in (definition, *definition.deleted_with()):
            by_kind[type(each)].append(each)
    for stage in locks.Stage:
        for kind, rows in by_kind.items():
            if take := locks_to_delete.get((kind, stage)):
                take(rows)


class Definition(models.Model):
    id_prefix: ClassVar[str]
    # The audit log says that these changed, and never what they hold.
    secret_fields: ClassVar[tuple[str, ...]] = ()

    id = models.CharField("ID", primary_key=True, max_length=63, blank=True, validators=[validate_id])
    managed_by = models.CharField(max_length=63, blank=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    # Set by a harness: the `mention` of every row that it saves or deletes in the same operation.
    changed_with: Collection[str] = ()

    class Meta:
        abstract = True
        ordering = ["id"]

    def __str__(self) -> str:
        return self.id

    @property
    def mention(self) -> str:
        """The row in words, such as "the agent helper". `used_by` returns the same form."""
        return f"the {self._meta.verbose_name} {self.id}"

    @classmethod
    def lock(cls, pk: str) -> Self | None:
        """The stored row, which nobody else can change until the transaction ends."""
        locks.take_definitions()
        return cls._base_manager.select_for_update(no_key=True).filter(pk=pk).first()

    def stored(self) -> Self | None:
        """The row as the database has it, or None for a new one."""
        return None if self._state.adding else type(self)._base_manager.filter(pk=self.pk).first()

    def require_unmanaged(self, actor: User | None) -> None:
        """People change a managed definition through its harness."""
        if self.managed_by and actor and not self.changed_with:
            detail = f"{self.id} is managed by the harness {self.managed_by}. Edit the harness instead."
            raise Conflict(detail, "managed")

    def only_denies(self, before: Self) -> bool:
        """Whether this edit only takes tools away, which no harness may stand in the way of."""
        return False

    def commit(self, actor: User | None) -> None:
        """Validate, save and audit. Raises ValidationError or Conflict."""
        adding = self._state.adding
        with transaction.atomic():
            locks.take_definitions()
            before = None if adding else self.lock(self.pk)
            if before is None and not adding:
                raise Conflict(f"The {self._meta.verbose_name} {self.pk} has been deleted.")
            if before and not self.only_denies(before):
                self.require_unmanaged(actor)
            self.full_clean()
            self.id = self.id or new_id(self.id_prefix)
            try:
                self.save(force_insert=adding)
            except IntegrityError:
                raise ValidationError(f"Someone just saved the same {self._meta.verbose_name}.", "unique") from None
            if changes := self.changes_since(before):
                audit.record(actor, "create" if adding else "update", self.id_prefix, self.id, changes)

    def changes_since(self, before: Self | None) -> dict[str, list[Any]]:
        changes = {}
        for field in self._meta.concrete_fields:
            old, new = field.value_from_object(before) if before else None, field.value_from_object(self)
            if not field.editable or old == new or (before is None and new in field.empty_values):
                continue
            if field.name in self.secret_fields:
                old, new = ("(secret)" if value else None for value in (old, new))
            elif field.related_model is User:
                old, new = (getattr(getattr(row, field.name, None), "username", None) for row in (before, self))
            changes[field.name] = to_jsonable_python([old, new])
        return changes

    @transaction.atomic
    def remove(self, actor: User | None) -> None:
        """Delete and audit, also what goes with it. Raises Conflict while something uses it."""
        if any(locks_to_delete.get((type(self), stage)) for stage in locks.Stage):
            # Checked twice, so that a refusal need not wait for the runs that cause it, or hold them up.
            self._require_removable(actor)
        lock_for_deleting([self])
        stored = type(self)._base_manager.select_for_update().filter(pk=self.pk).first()
        if stored is None:
            return
        self._require_removable(actor)
        for dependent in self.deleted_with():
            dependent.changed_with = self.changed_with
            dependent.remove(actor)
        held = {name: [value, None] for name, (_, value) in stored.changes_since(None).items()}
        audit.record(actor, "delete", self.id_prefix, self.id, held)
        self.delete()

    def deleted_with(self) -> list["Definition"]:
        """The definitions that are deleted along with it, such as an agent's budgets and checks."""
        links: list[Any] = [field for field in self._meta.get_fields(include_hidden=True) if field.one_to_many]
        return [
            row
            for link in links
            if link.on_delete is models.CASCADE and issubclass(link.related_model, Definition)
            for row in link.related_model._base_manager.filter(**{link.field.name: self}).order_by("pk")
        ]

    def _require_removable(self, actor: User | None) -> None:
        self.require_unmanaged(actor)
        if users := [user for user in self.used_by() if user not in self.changed_with]:
            more = f" and {len(users) - MAX_USERS_NAMED} more" if len(users) > MAX_USERS_NAMED else ""
            named = ", ".join(users[:MAX_USERS_NAMED])
            raise Conflict(f"The {self._meta.verbose_name} {self.id} is used by {named}{more}.", "in_use")

    def used_by(self) -> list[str]:
        """What blocks deleting it. Dependent rows count too if a harness manages either side."""
        foreign = [each.mention for each in self.deleted_with() if each.managed_by or self.managed_by]
        return [*(name for find in users_of.under(type(self)) for name in find(self)), *foreign]


class VersionedDefinition(Definition):
    """An agent or a graph: each edit has a number, and a harness may manage it."""

    # On an instance that is being edited, the version that the edit started from.
    version = models.PositiveIntegerField(default=0, editable=False)

    class Meta(Definition.Meta):
        abstract = True

    def require_version(self, number: int) -> None:
        if number != self.version:
            raise Conflict(
                f"This edit started from version {number}, and {self.id} is now at version {self.version}. "
                "Read it again and repeat the edit.",
                "stale_version",
            )
