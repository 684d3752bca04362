from django import template

from primer_site.core.accounts import standing_access
from primer_site.core.models import User

register = template.Library()


@register.filter
def lapsing_access(user: User) -> str:
    return standing_access.describe(user, only_lapsing=True)
