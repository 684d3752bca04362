"""Who is told that an inbox item waits."""

from django.db.models import Q

from agents.runs.models import InboxItem
from chats.bridges.models import Bridge
from primer_site.core import access
from primer_site.core.models import Role, User


def deciders_of(item: InboxItem) -> list[User]:
    """Those who may settle it, and have not agreed yet."""
    candidates = Q(pk=item.owner_id) | ~Q(role=Role.MEMBER) | Q(group_ids__overlaps=item.approver_groups)
    people = User.objects.filter(candidates).exclude(username__in=item.voters)
    return [user for user in people if not user.has_lapsed and access.may(user, access.DECIDE, item)]


def addresses_for(bridge: Bridge, item: InboxItem) -> list[str]:
    """The bridge's own recipients are not among the approvers that a policy names."""
    is_shown = bridge.owner and access.may(bridge.owner, access.VIEW, item) and (item.for_operators or not item.quorums)
    addresses = [*(user.email for user in deciders_of(item) if user.email), *(bridge.recipients if is_shown else ())]
    return list({address.lower(): address for address in addresses}.values())
