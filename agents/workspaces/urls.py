from django.urls import path

from agents.workspaces import file_views, repository_views, views

app_name = "workspaces"

urlpatterns = [
    path("repositories/", repository_views.RepositoryList.as_view(), name="repositories"),
    path("repositories/_new/", repository_views.RepositoryCreate.as_view(), name="repository_create"),
    path("repositories/<slug:pk>/edit/", repository_views.RepositoryEdit.as_view(), name="repository_edit"),
    path("repositories/<slug:pk>/delete/", repository_views.RepositoryDelete.as_view(), name="repository_delete"),
    path("workspaces/", views.WorkspaceList.as_view(), name="list"),
    path("workspaces/_new/", views.WorkspaceCreate.as_view(), name="create"),
    path("workspaces/_packages/", views.InstallPackages.as_view(), name="install_packages"),
    path("workspaces/<slug:pk>/", file_views.Browser.as_view(), name="detail"),
    path("workspaces/<slug:pk>/edit/", views.WorkspaceEdit.as_view(), name="edit"),
    path("workspaces/<slug:pk>/delete/", views.WorkspaceDelete.as_view(), name="delete"),
    path("workspaces/<slug:pk>/changes/", file_views.Changes.as_view(), name="changes"),
    path("workspaces/<slug:pk>/download/", file_views.Download.as_view(), name="download"),
    path("workspaces/<slug:pk>/image/", file_views.Image.as_view(), name="image"),
    path("workspaces/<slug:pk>/table/", file_views.TablePreview.as_view(), name="table"),
    path("workspaces/<slug:pk>/upload/", file_views.Upload.as_view(), name="upload"),
    path("workspaces/<slug:pk>/delete-file/", file_views.DeleteFile.as_view(), name="delete_file"),
]
