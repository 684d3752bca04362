from collections.abc import Collection
from typing import Any, Self

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import QuerySet
from django.urls import reverse

from primer_site.core import audit
from primer_site.core.accounts import open_logins, users
from primer_site.core.definitions.base import Definition
from primer_site.core.fields import GroupList
from primer_site.core.models import User


def members_of(group_ids: Collection[str]) -> QuerySet[User]:
    return User.objects.filter(group_ids__overlaps=list(group_ids))


class Group(Definition):
    """Each user's row lists their groups."""

    id_prefix = "group"

    description = models.CharField(max_length=500, blank=True)
    sso_value = models.CharField(
        "name at the identity provider",
        max_length=500,
        blank=True,
        help_text="Whoever signs in by single sign-on is then a member only while their groups claim holds this.",
    )

    # The usernames that the next `commit` makes its members. None keeps those that it has.
    new_members: list[str] | None = None

    class Meta(Definition.Meta):
        pass

    def get_absolute_url(self) -> str:
        return reverse("groups:detail", args=[self.id])

    @property
    def members(self) -> list[str]:
        stored = members_of([self.id]).values_list("username", flat=True)
        return list(stored) if self.new_members is None else sorted(set(self.new_members))

    @members.setter
    def members(self, usernames: list[str] | None) -> None:
        self.new_members = usernames

    def only_denies(self, before: Self) -> bool:
        """People come and go between the syncs of a harness, so its groups' members stay open to edits."""
        return not self.changes_since(before)

    def clean(self) -> None:
        wanted = set(self.new_members or ())
        if unknown := wanted.difference(User.objects.filter(username__in=wanted).values_list("username", flat=True)):
            raise ValidationError({"members": ValidationError(f"There is no user {min(unknown)}.", "no_such_user")})

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        super().commit(actor)
        if self.new_members is not None:
            self._set_members(set(self.new_members), actor)

    @transaction.atomic
    def remove(self, actor: User | None) -> None:
        group = Group(id=self.id)
        super().remove(actor)
        group._set_members(set(), actor)

    def _set_members(self, wanted: set[str], actor: User | None) -> None:
        users.lock_users()
        before = set(members_of([self.id]).values_list("username", flat=True))
        moved = list(User.objects.filter(username__in=before ^ wanted))
        for user in moved:
            user.group_ids = sorted(set(user.group_ids) ^ {self.id})
            user.save(update_fields=["group_ids"])
        if moved:
            audit.record(actor, "update", self.id_prefix, self.id, {"members": [sorted(before), sorted(wanted)]})
            open_logins.check_again(*moved)

    def limits(self) -> list[Any]:
        """The definitions that name it among their groups."""
        return [
            row
            for model in apps.get_models()
            if issubclass(model, Definition)
            for field in model._meta.fields
            if isinstance(field, GroupList)
            for row in model._base_manager.filter(**{f"{field.name}__overlaps": [self.id]})
        ]

    def used_by(self) -> list[str]:
        """Deleting it would open to everyone what only it may use."""
        return list(dict.fromkeys([*(row.mention for row in self.limits()), *super().used_by()]))


def groups_after_sign_in(user: User, claimed: Collection[Any]) -> list[str]:
    """The user's groups, with those that follow the identity provider brought in step with its claim."""
    followed = dict(Group.objects.exclude(sso_value="").values_list("id", "sso_value"))
    return sorted({*user.group_ids} - followed.keys() | {each for each, value in followed.items() if value in claimed})
