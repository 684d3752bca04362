from django.urls import path

from chats.bridges import views
from chats.bridges.slack.endpoint import SlackRequests

app_name = "bridges"
urlpatterns = [
    path("bridges/", views.BridgeList.as_view(), name="list"),
    path("bridges/_new/<slug:kind>/", views.BridgeCreate.as_view(), name="create"),
    path("bridges/_deliveries/<int:pk>/retry/", views.DeliveryRetry.as_view(), name="retry"),
    path("bridges/<slug:pk>/", views.BridgeDetail.as_view(), name="detail"),
    path("bridges/<slug:pk>/edit/", views.BridgeEdit.as_view(), name="edit"),
    path("bridges/<slug:pk>/delete/", views.BridgeDelete.as_view(), name="delete"),
    path("bridges/<slug:pk>/test/", views.BridgeTest.as_view(), name="test"),
    path("bridges/<path:bridge_id>/slack/", SlackRequests.as_view(), name="slack"),
    path("slack/", views.LinkList.as_view(), name="links"),
    path("slack/code/", views.LinkCodeCreate.as_view(), name="link_code"),
    path("slack/<int:pk>/remove/", views.LinkDelete.as_view(), name="unlink"),
]
