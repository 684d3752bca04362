from django.urls import URLPattern

app_name = "agent_sessions"
urlpatterns: list[URLPattern] = []
