from django.urls import path

from agents.skills import views

app_name = "skills"
urlpatterns = [
    path("skills/", views.SkillList.as_view(), name="list"),
    path("skills/_new/", views.SkillCreate.as_view(), name="create"),
    path("skills/_upload/", views.SkillUpload.as_view(), name="upload"),
    path("skills/<slug:pk>/", views.SkillPage.as_view(), name="detail"),
    path("skills/<slug:pk>/file/", views.SkillFile.as_view(), name="file"),
    path("skills/<slug:pk>/download/", views.SkillDownload.as_view(), name="download"),
    path("skills/<slug:pk>/edit/", views.SkillEdit.as_view(), name="edit"),
    path("skills/<slug:pk>/delete/", views.SkillDelete.as_view(), name="delete"),
]
