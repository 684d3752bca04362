from importlib import import_module

from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "primer_site.core"
    verbose_name = "Accounts and system"

    def ready(self) -> None:
        from primer_site.core import jobs, worker

        worker.sweeps.append(jobs.recover_jobs)
        import_module("primer_site.core.accounts.admin")
