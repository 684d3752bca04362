from django.db.models import Q

from primer_site.core import access
from primer_site.core.models import ApiToken, Job, Role, User


def own_or_any_for_admins(user: User) -> Q:
    return Q(user_id=user.pk) | access.from_role(user, Role.ADMIN)


access.declare(ApiToken, view=own_or_any_for_admins, change=own_or_any_for_admins)
access.declare(Job, view=own_or_any_for_admins, change=own_or_any_for_admins)
