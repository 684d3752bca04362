from django.urls import path

from agents.sharing.views import ShareDialog
from sessions import change_views, linked_files, node_views, views
from sessions.models import SESSION

app_name = "sessions"
urlpatterns = [
    path("sessions/", views.SessionList.as_view(), name="list"),
    path("sessions/new/", views.SessionStart.as_view(), name="create"),
    path("sessions/<slug:pk>/", views.SessionDetail.as_view(), name="detail"),
    path("sessions/<slug:pk>/delete/", views.SessionDelete.as_view(), name="delete"),
    path("sessions/<slug:pk>/continue/", views.SessionContinue.as_view(), name="continue"),
    path("sessions/<slug:pk>/changes/", change_views.Changes.as_view(), name="changes"),
    path("sessions/<slug:pk>/patch/", change_views.Patch.as_view(), name="patch"),
    path("sessions/<slug:pk>/share/", ShareDialog.as_view(kind=SESSION), name="share"),
    path("sessions/<slug:pk>/nodes/<slug:node>/", node_views.NodePanel.as_view(), name="node"),
    path("sessions/<slug:pk>/starts/<int:start>/", node_views.NodePanel.as_view(), name="node_start"),
    path("transcripts/<slug:pk>/file/", linked_files.LinkedFile.as_view(), name="linked_file"),
    *(
        path(f"sessions/<slug:pk>/{verb}/", views.SessionAction.as_view(verb=verb), name=verb)
        for verb in ("pause", "resume", "cancel")
    ),
]
