from django.urls import path

from agents.sharing.views import ShareDialog
from chats import views
from chats.feedback import views as feedback
from chats.forks import views as forks
from chats.models import CHAT

app_name = "chats"
urlpatterns = [
    path("chats/", views.ChatList.as_view(), name="list"),
    path("chats/new/", views.ChatStart.as_view(), name="start"),
    path("chats/archived/", views.ArchivedChats.as_view(), name="archived"),
    path("chats/shared-with-me/", views.ChatsSharedWithMe.as_view(), name="shared_with_me"),
    path("chats/shared-by-me/", views.ChatsSharedByMe.as_view(), name="shared_by_me"),
    path("chats/<slug:pk>/", views.ChatDetail.as_view(), name="detail"),
    path("chats/<slug:pk>/agent/", views.ChatSwitch.as_view(), name="switch"),
    path("chats/<slug:pk>/compact/", views.ChatCompact.as_view(), name="compact"),
    path("chats/<slug:pk>/rename/", views.ChatRename.as_view(), name="rename"),
    path("chats/<slug:pk>/delete/", views.ChatDelete.as_view(), name="delete"),
    path("chats/<slug:pk>/flags/", views.ChatFlags.as_view(), name="flags"),
    path("chats/<slug:pk>/share/", ShareDialog.as_view(kind=CHAT), name="share"),
    path("chats/<slug:pk>/made-file/", views.MadeFile.as_view(), name="made_file"),
    path("chats/<slug:pk>/messages/<int:seq>/edit/", forks.EditMessage.as_view(), name="edit_message"),
    path("chats/<slug:pk>/messages/<int:seq>/regenerate/", forks.Regenerate.as_view(), name="regenerate"),
    path("chats/<slug:pk>/messages/<int:seq>/thumb/", feedback.Thumb.as_view(), name="thumb"),
    path("chats/<slug:pk>/messages/<int:seq>/feedback/", feedback.RatingDialog.as_view(), name="rating"),
    path("agents/<slug:pk>/feedback/", feedback.FeedbackList.as_view(), name="feedback"),
    path("agents/<slug:agent>/feedback/<int:pk>/", feedback.SentTurn.as_view(), name="sent_turn"),
]
