from django.apps import AppConfig


class SkillsConfig(AppConfig):
    name = "agents.skills"

    def ready(self) -> None:
        from agents.runs.prompt.system import system_parts
        from agents.skills import prompt, tools
        from agents.skills.models import Skill
        from primer_site.core.definitions.base import users_of
        from toolsets import registry

        registry.register(tools.toolset)
        system_parts.add(prompt.SKILLS)
        users_of.add(lambda skill: [agent.mention for agent in skill.agents.only("id")], key=Skill)
