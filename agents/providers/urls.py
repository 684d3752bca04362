from django.urls import path

from agents.providers import tasks, views

app_name = "providers"

# An id never starts with an underscore, so these pages take no name away.
urlpatterns = [
    path("providers/", views.ProviderList.as_view(), name="list"),
    path("providers/_new/", views.ProviderCreate.as_view(), name="create"),
    path("providers/_probe/test/", views.ProbeTyped.as_view(job_kind=tasks.TEST), name="test_typed"),
    path("providers/_probe/models/", views.ProbeTyped.as_view(job_kind=tasks.FETCH), name="fetch_models"),
    path("providers/_jobs/<slug:job_id>/", views.ProbeResult.as_view(), name="probe"),
    path("providers/_window/", views.KnownWindow.as_view(), name="known_window"),
    path("providers/<slug:pk>/", views.ProviderDetail.as_view(), name="detail"),
    path("providers/<slug:pk>/edit/", views.ProviderEdit.as_view(), name="edit"),
    path("providers/<slug:pk>/delete/", views.ProviderDelete.as_view(), name="delete"),
    path("providers/<slug:pk>/test/", views.ProbeStored.as_view(), name="test"),
]
