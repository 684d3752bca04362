from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.db.backends.signals import connection_created
from django.utils.module_loading import autodiscover_modules


class CoreConfig(AppConfig):
    name = "primer_site.core"
    verbose_name = "Accounts and system"

    def ready(self) -> None:
        from primer_site.core.accounts import access, admin, lapsing, lockout, standing_access, users  # noqa: F401
        from primer_site.core.db import postgres
        from primer_site.core.runtime import jobs, news, worker

        connection_created.connect(postgres.limit_idle_transactions)
        worker.sweeps.add(jobs.recover_jobs)
        news.handlers.add(jobs.on_cancelled, key=jobs.CANCELLED)
        standing_access.kinds.add(standing_access.TOKENS)
        # Django connects its own receiver later under this id, and a second one with the same id is ignored.
        user_logged_in.connect(lapsing.note_sign_in, dispatch_uid="update_last_login")
        user_logged_in.connect(lockout.remember_browser)
        user_logged_out.connect(users.end_login)
        autodiscover_modules("access")
        autodiscover_modules("tasks")
