"""What providers, toolsets, policies and agents share: one way to be saved, audited and deleted."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar, Self

from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from pydantic_core import to_jsonable_python

from primer_site.core import audit
from primer_site.core.errors import Conflict
from primer_site.core.ids import new_id, validate_id
from primer_site.core.models import User

MOST_USERS_NAMED = 10

# For each kind of definition, functions that name what uses one: `users_of[Provider].append(agents_on)`.
users_of: defaultdict[type["Definition"], list[Callable[[Any], Iterable[str]]]] = defaultdict(list)
# Functions that take the locks which deleting one needs. They run in order, before its own row is locked.
locks_to_delete: defaultdict[type["Definition"], list[Callable[[Any], None]]] = defaultdict(list)


class Definition(models.Model):
    id_prefix: ClassVar[str]
    # The audit log says that these changed, and never what they hold.
    secret_fields: ClassVar[tuple[str, ...]] = ()

    id = models.CharField("ID", primary_key=True, max_length=63, blank=True, validators=[validate_id])
    managed_by = models.CharField(max_length=63, blank=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    # A harness sets it on each row that it saves or deletes: the `mention` of all that it does the same to.
    changed_with: Collection[str] = ()

    class Meta:
        abstract = True
        ordering = ["id"]

    def __str__(self) -> str:
        return self.id

    @property
    def mention(self) -> str:
        """As `used_by` names it."""
        return f"the {self._meta.verbose_name} {self.id}"

    @classmethod
    def lock(cls, pk: str) -> Self | None:
        """The stored row, which nobody else can change until the transaction ends."""
        return cls._base_manager.select_for_update().filter(pk=pk).first()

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
            changes[field.name] = to_jsonable_python([old, new])
        return changes

    @transaction.atomic
    def remove(self, actor: User | None) -> None:
        """Delete and audit. Raises Conflict while something uses it."""
        if takers := locks_to_delete[type(self)]:
            # Checked twice, so that a refusal need not wait for the runs that cause it, or hold them up.
            self._require_removable(actor)
            for take in takers:
                take(self)
        self.lock(self.pk)
        self._require_removable(actor)
        audit.record(actor, "delete", self.id_prefix, self.id)
        self.delete()

    def _require_removable(self, actor: User | None) -> None:
        self.require_unmanaged(actor)
        if users := [user for user in self.used_by() if user not in self.changed_with]:
            more = f" and {len(users) - MOST_USERS_NAMED} more" if len(users) > MOST_USERS_NAMED else ""
            named = ", ".join(users[:MOST_USERS_NAMED])
            raise Conflict(f"The {self._meta.verbose_name} {self.id} is used by {named}{more}.", "in_use")

    def used_by(self) -> list[str]:
        return [name for find in users_of[type(self)] for name in find(self)]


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
