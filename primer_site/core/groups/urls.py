from django.urls import path

from primer_site.core.groups import views

app_name = "groups"
urlpatterns = [
    path("groups/", views.GroupList.as_view(), name="list"),
    path("groups/_new/", views.GroupCreate.as_view(), name="create"),
    path("groups/<slug:pk>/", views.GroupDetail.as_view(), name="detail"),
    path("groups/<slug:pk>/edit/", views.GroupEdit.as_view(), name="edit"),
    path("groups/<slug:pk>/delete/", views.GroupDelete.as_view(), name="delete"),
]
