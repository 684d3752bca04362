from django.urls import path

from agents.runs.pages import actions, inbox, runs, transcripts

app_name = "runs"
urlpatterns = [
    path("inbox/", inbox.Inbox.as_view(), name="inbox"),
    path("inbox/history/", inbox.History.as_view(), name="history"),
    path("inbox/decide/", inbox.DecideMany.as_view(), name="decide_many"),
    path("inbox/<slug:pk>/", inbox.ItemCard.as_view(), name="item"),
    path("inbox/<slug:pk>/source/<slug:call>/", inbox.GuardSource.as_view(), name="guard_source"),
    path("runs/", runs.RunList.as_view(), name="list"),
    path("runs/<slug:pk>/", runs.RunDetail.as_view(), name="detail"),
    path("runs/<slug:pk>/cancel/", actions.RunCancel.as_view(), name="cancel"),
    path("runs/<slug:pk>/retry/", actions.RunRetry.as_view(), name="retry"),
    path("runs/<slug:top>/below/<slug:pk>/", runs.RunBranch.as_view(), name="branch"),
    path("steps/<int:pk>/", runs.StepDetail.as_view(), name="step"),
    path("calls/<slug:pk>/arguments/", transcripts.CallPart.as_view(part="arguments"), name="arguments"),
    path("calls/<slug:pk>/result/", transcripts.CallPart.as_view(part="result"), name="result"),
    path("calls/<slug:pk>/images/", transcripts.CallPart.as_view(part="images"), name="images"),
    path("transcripts/<slug:pk>/", transcripts.Whole.as_view(), name="transcript"),
    path("transcripts/<slug:pk>/earlier/", transcripts.Earlier.as_view(), name="earlier"),
    path("transcripts/<slug:pk>/changes/", transcripts.Changes.as_view(), name="changes"),
]
