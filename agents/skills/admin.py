from django.contrib import admin

from agents.skills.forms import SkillForm
from agents.skills.models import Skill, SkillVersion
from primer_site.core.admin import DefinitionAdmin, ReadOnlyAdmin


@admin.register(Skill)
class SkillAdmin(DefinitionAdmin):
    form = SkillForm
    list_display = ["id", "description", "managed_by", "updated_at"]
    list_filter = ["managed_by"]
    search_fields = ["id", "description"]


@admin.register(SkillVersion)
class SkillVersionAdmin(ReadOnlyAdmin):
    exclude = ["changed_files"]
    list_display = ["name", "description", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["name", "description"]
