from chats.bridges.models import SlackLink
from primer_site.core import access
from primer_site.core.accounts.access import own_or_any_for_admins

access.declare(SlackLink, view=own_or_any_for_admins, change=own_or_any_for_admins)
