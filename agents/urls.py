from django.urls import path

from agents import views
from agents.dry_run.views import DryRunPanel, RuleFromCall, TargetsFromCall
from agents.pins.views import AcceptChange

app_name = "agents"
urlpatterns = [
    path("agents/", views.AgentList.as_view(), name="list"),
    # No id starts with an underscore, so an agent may be called "new".
    path("agents/_new/", views.AgentCreate.as_view(), name="create"),
    path("agents/<slug:pk>/", views.AgentOverview.as_view(), name="detail"),
    path("agents/<slug:pk>/opening/", views.AgentOpening.as_view(), name="opening"),
    path("agents/<slug:pk>/check/", views.CheckStatus.as_view(), name="check"),
    path("agents/<slug:pk>/config/", views.AgentConfig.as_view(), name="config"),
    path("agents/<slug:pk>/edit/", views.AgentEdit.as_view(), name="edit"),
    path("agents/<slug:pk>/deny/", views.DenyTool.as_view(), name="deny"),
    path("agents/<slug:pk>/lift/", views.LiftDenial.as_view(), name="lift"),
    path("agents/<slug:pk>/delete/", views.AgentDelete.as_view(), name="delete"),
    path("agents/<slug:pk>/versions/", views.AgentVersions.as_view(), name="versions"),
    path("agents/<slug:pk>/versions/<int:number>/restore/", views.AgentRestore.as_view(), name="restore"),
    path("tool-changes/accept/", AcceptChange.as_view(), name="accept_change"),
    path("approvals/_dry-run/", DryRunPanel.as_view(), name="dry_run"),
    path("approvals/_targets-from/<slug:item>/", TargetsFromCall.as_view(), name="targets_from_call"),
    path("approvals/_from/<slug:item>/", RuleFromCall.as_view(), name="rule_from_call"),
]
