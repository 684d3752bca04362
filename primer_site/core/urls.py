from django.contrib.auth.views import LogoutView
from django.urls import path

from primer_site.core.accounts import sso, views

app_name = "accounts"
urlpatterns = [
    path("login/", views.Login.as_view(), name="login"),
    path("login/sso/", sso.begin, name="sso"),
    path("login/sso/callback/", sso.finish, name="sso-callback"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.ChangePassword.as_view(), name="password"),
    path("users/", views.UserList.as_view(), name="users"),
    path("users/new/", views.NewUser.as_view(), name="new-user"),
    path("users/<int:pk>/edit/", views.EditUser.as_view(), name="edit-user"),
    path("users/<int:pk>/password/", views.ResetPassword.as_view(), name="reset-password"),
    path("tokens/", views.TokenList.as_view(), name="tokens"),
    path("tokens/new/", views.NewToken.as_view(), name="new-token"),
    path("tokens/<slug:pk>/revoke/", views.RevokeToken.as_view(), name="revoke-token"),
    path("audit/", views.AuditLog.as_view(), name="audit"),
]
