"""Admins read all of the record. Others read their own calls, and those that they could have decided."""

from django.db.models import Q

from agents.record.models import RecordedCall
from primer_site.core import access
from primer_site.core.models import Role, User


def _readers(user: User) -> Q:
    if user.limit:
        return Q(user=user.username, token_id=user.limit.token_id)
    if user.has_role(Role.ADMIN):
        return access.ALL
    as_operator = access.from_role(user, Role.OPERATOR, Q(for_operators=True))
    return Q(user=user.username) | as_operator | Q(approver_groups__overlaps=user.group_ids)


access.declare(RecordedCall, view=_readers)
