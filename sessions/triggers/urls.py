from django.urls import path

from sessions.triggers import api, views

app_name = "triggers"
urlpatterns = [
    # Any id matches, so that a sender gets the 404 as JSON.
    path("hooks/<path:trigger_id>/", api.Hook.as_view(), name="hook"),
    path("triggers/", views.TriggerList.as_view(), name="list"),
    path("triggers/_new/", views.TriggerCreate.as_view(), name="create"),
    path("triggers/_times/", views.NextTimes.as_view(), name="times"),
    path("triggers/<slug:pk>/", views.TriggerDetail.as_view(), name="detail"),
    path("triggers/<slug:pk>/edit/", views.TriggerEdit.as_view(), name="edit"),
    path("triggers/<slug:pk>/delete/", views.TriggerDelete.as_view(), name="delete"),
    path("triggers/<slug:pk>/switch/", views.Switch.as_view(), name="switch"),
    path("triggers/<slug:pk>/fire/", views.FireNow.as_view(), name="fire"),
]
