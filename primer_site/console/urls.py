from django.urls import path

from primer_site.console.setup import Setup
from primer_site.console.views import Home

app_name = "console"
urlpatterns = [
    path("", Home.as_view(), name="home"),
    path("setup/<slug:key>/", Setup.as_view(), name="setup"),
]
