"""`{% load citations %}`"""

from django import template

from agents.runs.templatetags.server_forms import host_of

register = template.Library()
register.filter(host_of)
