from importlib import import_module

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class CoreConfig(AppConfig):
    name = "primer_site.core"
    verbose_name = "Accounts and system"

    def ready(self) -> None:
        from primer_site.core import jobs, worker

        worker.sweeps.append(jobs.recover_jobs)
        autodiscover_modules("access")
        import_module("primer_site.core.accounts.access")
        import_module("primer_site.core.accounts.admin")
