from django.urls import path

from sessions.graphs import version_views, views

app_name = "graphs"
urlpatterns = [
    path("graphs/", views.GraphList.as_view(), name="list"),
    # No id starts with an underscore, so a graph may be called "new".
    path("graphs/_new/", views.GraphCreate.as_view(), name="create"),
    path("graphs/<slug:pk>/", views.GraphEditor.as_view(), name="detail"),
    path("graphs/<slug:pk>/delete/", views.GraphDelete.as_view(), name="delete"),
    path("graphs/<slug:pk>/versions/", version_views.VersionList.as_view(), name="versions"),
    path("graphs/<slug:pk>/versions/<int:number>/restore/", version_views.VersionRestore.as_view(), name="restore"),
]
