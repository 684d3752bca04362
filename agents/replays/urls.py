from django.urls import path

from agents.replays import check_views, views

app_name = "replays"
urlpatterns = [
    path("runs/<slug:run>/replay/", views.ReplayStart.as_view(), name="start"),
    path("runs/<slug:run>/check/", check_views.CheckFromTurn.as_view(), name="check_from_turn"),
    path("runs/replays/<slug:pk>/", views.ReplayDetail.as_view(), name="detail"),
    path("agents/<slug:pk>/checks/", check_views.CheckList.as_view(), name="checks"),
    path("agents/<slug:pk>/checks/_new/", check_views.CheckCreate.as_view(), name="check_create"),
    path("agents/<slug:pk>/versions/<int:number>/checks/", check_views.CheckList.as_view(), name="version_checks"),
    path("checks/<slug:pk>/edit/", check_views.CheckEdit.as_view(), name="check_edit"),
    path("checks/<slug:pk>/delete/", check_views.CheckDelete.as_view(), name="check_delete"),
]
