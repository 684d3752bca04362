from django.apps import AppConfig


class HarnessesConfig(AppConfig):
    name = "primer_site.harnesses"

    def ready(self) -> None:
        from primer_site.core.runtime import jobs
        from primer_site.harnesses import tasks

        jobs.register(jobs.JobKind(tasks.JOB, tasks.carry_out_job))
