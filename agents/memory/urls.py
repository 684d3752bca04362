from django.urls import path

from agents.memory import views

app_name = "memory"
urlpatterns = [
    path("memory/", views.MemoryList.as_view(), name="list"),
    path("memory/_clear/", views.MemoryClear.as_view(), name="clear"),
    path("memory/<slug:pk>/edit/", views.MemoryEdit.as_view(), name="edit"),
    path("memory/<slug:pk>/delete/", views.MemoryDelete.as_view(), name="delete"),
]
