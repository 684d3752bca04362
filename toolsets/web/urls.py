from django.urls import path

from toolsets.web import views

app_name = "web"

urlpatterns = [
    path("allowed-hosts/", views.HostList.as_view(), name="hosts"),
    path("allowed-hosts/_new/", views.HostCreate.as_view(), name="create"),
    path("allowed-hosts/<slug:pk>/edit/", views.HostEdit.as_view(), name="edit"),
    path("allowed-hosts/<slug:pk>/delete/", views.HostDelete.as_view(), name="delete"),
    path("web-search/", views.SearchPage.as_view(), name="search"),
    path("web-search/_new/", views.SearchCreate.as_view(), name="search_create"),
    path("web-search/_try/", views.SearchTryOut.as_view(), name="search_try"),
    path("web-search/<slug:pk>/edit/", views.SearchEdit.as_view(), name="search_edit"),
    path("web-search/<slug:pk>/delete/", views.SearchDelete.as_view(), name="search_delete"),
]
