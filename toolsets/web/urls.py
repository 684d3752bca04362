from django.urls import path

from toolsets.web import views

app_name = "web"

urlpatterns = [
    path("allowed-hosts/", views.HostList.as_view(), name="hosts"),
    path("allowed-hosts/_new/", views.HostCreate.as_view(), name="create"),
    path("allowed-hosts/<slug:pk>/edit/", views.HostEdit.as_view(), name="edit"),
    path("allowed-hosts/<slug:pk>/delete/", views.HostDelete.as_view(), name="delete"),
]
