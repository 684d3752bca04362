from django.urls import path

from agents.knowledge import reading_views, views

DOCUMENT = "collections/<slug:collection_id>/documents/<int:pk>/"

app_name = "knowledge"
urlpatterns = [
    path("collections/", views.CollectionList.as_view(), name="list"),
    path("collections/_new/", views.CollectionCreate.as_view(), name="create"),
    path("collections/<slug:pk>/", views.CollectionPage.as_view(), name="detail"),
    path("collections/<slug:pk>/edit/", views.CollectionEdit.as_view(), name="edit"),
    path("collections/<slug:pk>/delete/", views.CollectionDelete.as_view(), name="delete"),
    path("collections/<slug:pk>/search/", views.Search.as_view(), name="search"),
    path("collections/<slug:pk>/sync/", views.Sync.as_view(), name="sync"),
    path(DOCUMENT, reading_views.DocumentPage.as_view(), name="document"),
    path(f"{DOCUMENT}delete/", views.DocumentDelete.as_view(), name="delete_document"),
    path("citations/<int:pk>/", reading_views.CitationPage.as_view(), name="citation"),
]
