from django.apps import AppConfig


class HarnessesConfig(AppConfig):
    name = "primer_site.harnesses"

    def ready(self) -> None:
        from primer_site.core.runtime import jobs
        from primer_site.harnesses import installing

        jobs.register(jobs.JobKind(installing.JOB, installing.carry_out_job))
