from django.urls import path

from agents.record import views

app_name = "record"

urlpatterns = [
    path("record/", views.RecordList.as_view(), name="list"),
    path("record/<slug:pk>/", views.RecordDetail.as_view(), name="detail"),
]
