from django.urls import path

from chats import views

app_name = "chats"
urlpatterns = [
    path("chats/", views.ChatList.as_view(), name="list"),
    path("chats/new/", views.ChatStart.as_view(), name="start"),
    path("chats/<slug:pk>/", views.ChatDetail.as_view(), name="detail"),
    path("chats/<slug:pk>/agent/", views.ChatSwitch.as_view(), name="switch"),
    path("chats/<slug:pk>/compact/", views.ChatCompact.as_view(), name="compact"),
    path("chats/<slug:pk>/rename/", views.ChatRename.as_view(), name="rename"),
    path("chats/<slug:pk>/delete/", views.ChatDelete.as_view(), name="delete"),
]
