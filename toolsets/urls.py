from django.urls import URLPattern

app_name = "toolsets"
urlpatterns: list[URLPattern] = []
