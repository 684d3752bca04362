from django.urls import path

from primer_site.console.jobs import CancelJob, JobList
from primer_site.console.maths import Formulas
from primer_site.console.metrics import metrics
from primer_site.console.setup import Setup
from primer_site.console.starters import StartChat
from primer_site.console.usage.views import UsageExport, UsagePage
from primer_site.console.user_page import UserPage
from primer_site.console.views import Home, Workers

app_name = "console"
urlpatterns = [
    path("", Home.as_view(), name="home"),
    path("start/", StartChat.as_view(), name="start"),
    path("metrics", metrics, name="metrics"),
    path("workers/", Workers.as_view(), name="workers"),
    path("users/<int:pk>/", UserPage.as_view(), name="user"),
    path("jobs/", JobList.as_view(), name="jobs"),
    path("jobs/<slug:pk>/cancel/", CancelJob.as_view(), name="cancel_job"),
    path("maths/", Formulas.as_view(), name="maths"),
    path("setup/<slug:key>/", Setup.as_view(), name="setup"),
    path("usage/", UsagePage.as_view(), name="usage"),
    path("usage/export/", UsageExport.as_view(), name="usage_export"),
]
