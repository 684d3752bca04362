from django.urls import path

from agents.budgets import views

app_name = "budgets"
urlpatterns = [
    path("budgets/", views.BudgetList.as_view(), name="list"),
    path("budgets/_new/", views.BudgetCreate.as_view(), name="create"),
    path("budgets/<slug:pk>/", views.BudgetDetail.as_view(), name="detail"),
    path("budgets/<slug:pk>/edit/", views.BudgetEdit.as_view(), name="edit"),
    path("budgets/<slug:pk>/take-back/", views.TakeBack.as_view(), name="take_back"),
    path("budgets/<slug:pk>/delete/", views.BudgetDelete.as_view(), name="delete"),
    path("prices/", views.Prices.as_view(), name="prices"),
    path("prices/_new/", views.PriceCreate.as_view(), name="price_create"),
    path("prices/<slug:pk>/edit/", views.PriceEdit.as_view(), name="price_edit"),
    path("prices/<slug:pk>/delete/", views.PriceDelete.as_view(), name="price_delete"),
]
