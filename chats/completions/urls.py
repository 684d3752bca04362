from django.urls import path, re_path

from chats.completions import api

urlpatterns = [
    path("models", api.Models.as_view()),
    path("models/<str:id>", api.Model.as_view()),
    path("chat/completions", api.Completions.as_view()),
    re_path("", api.NoSuchEndpoint.as_view()),
]
