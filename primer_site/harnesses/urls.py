from django.urls import path

from primer_site.harnesses import views

app_name = "harnesses"
urlpatterns = [
    path("harnesses/", views.HarnessList.as_view(), name="list"),
    path("harnesses/_install/", views.Install.as_view(), name="install"),
    path("harnesses/_recipes/", views.RecipeList.as_view(), name="recipes"),
    path("harnesses/_export/", views.Export.as_view(), name="export"),
    path("harnesses/<slug:pk>/", views.HarnessDetail.as_view(), name="detail"),
    path("harnesses/<slug:pk>/sync/", views.Install.as_view(), name="sync"),
    path("harnesses/<slug:pk>/uninstall/", views.Uninstall.as_view(), name="uninstall"),
]
