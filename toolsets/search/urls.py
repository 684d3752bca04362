from django.urls import path

from toolsets.search import views

app_name = "search"

urlpatterns = [
    path("search/", views.Search.as_view(), name="page"),
    path("search/settings/", views.Settings.as_view(), name="settings"),
]
