from django.urls import path

from toolsets.credentials import account_views, client_metadata
from toolsets.credentials import views as oauth
from toolsets.openapi.views import TryOperation
from toolsets.views import marks, policies, toolsets

app_name = "toolsets"

urlpatterns = [
    path("toolsets/", toolsets.ToolsetList.as_view(), name="list"),
    path("toolsets/_new/", toolsets.ToolsetCreate.as_view(), name="create"),
    path("toolsets/_import/", toolsets.ImportServers.as_view(), name="import"),
    path("toolsets/<slug:pk>/", toolsets.ToolsetDetail.as_view(), name="detail"),
    path("toolsets/<slug:pk>/edit/", toolsets.ToolsetEdit.as_view(), name="edit"),
    path("toolsets/<slug:pk>/delete/", toolsets.ToolsetDelete.as_view(), name="delete"),
    path("toolsets/<slug:pk>/refresh/", toolsets.Refresh.as_view(), name="refresh"),
    path("toolsets/<slug:pk>/listing/", toolsets.ListingProgress.as_view(), name="listing"),
    path("toolsets/<slug:pk>/safe-to-repeat/", toolsets.MarkSafeToRepeat.as_view(), name="safe_to_repeat"),
    path("toolsets/<slug:pk>/marks/", marks.EditMarks.as_view(), name="marks"),
    path("marks/<slug:pk>/", marks.ShowMark.as_view(), name="mark"),
    path("toolsets/<slug:pk>/connect/", oauth.Connect.as_view(), name="connect"),
    path("toolsets/<slug:pk>/disconnect/", oauth.Disconnect.as_view(), name="disconnect"),
    path("toolsets/<slug:pk>/oauth/<str:issuer>/", oauth.Callback.as_view(), name="oauth_callback"),
    path("toolsets/<slug:pk>/oauth-client.json", client_metadata.document, name="oauth_client"),
    path("toolsets/<slug:pk>/try/", TryOperation.as_view(), name="try"),
    path("connections/", account_views.ConnectionList.as_view(), name="connections"),
    path("connections/<slug:pk>/", account_views.Connect.as_view(), name="connection"),
    path("connections/<slug:pk>/revoke/", account_views.Revoke.as_view(), name="connection_revoke"),
    path("approvals/", policies.PolicyList.as_view(), name="policies"),
    path("approvals/_new/", policies.PolicyCreate.as_view(), name="policy_create"),
    path("approvals/_tools/", policies.ToolHints.as_view(), name="policy_tools"),
    path("approvals/<slug:pk>/", policies.PolicyEdit.as_view(), name="policy_edit"),
    path("approvals/<slug:pk>/delete/", policies.PolicyDelete.as_view(), name="policy_delete"),
]
