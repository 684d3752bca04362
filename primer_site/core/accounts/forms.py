from datetime import timedelta
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, UsernameField
from django.core.exceptions import ValidationError
from django.utils import timezone

from primer_site.core.accounts import lapsing, standing_access, users
from primer_site.core.accounts.tokens import issue_token, runnable_agents
from primer_site.core.models import LAPSED, ApiToken, Role, User
from primer_site.core.web.concurrent_edits import EditForm

ROLE_CHOICES = [
    (Role.MEMBER, "Member: chats with agents"),
    (Role.OPERATOR, "Operator: also edits agents and policies, and decides approvals"),
    (Role.ADMIN, "Admin: also manages providers, toolsets and users"),
]


EMAIL_HELP = {"email": "An email bridge writes here about what waits for them."}


def _password_field(label: str, autocomplete: str = "new-password", **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, **options)


class LoginForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The username or password is wrong, or the account has been deactivated."
    }

    def confirm_login_allowed(self, user: Any) -> None:
        super().confirm_login_allowed(user)
        if user.has_lapsed and not lapsing.password_renews(user):
            raise ValidationError(LAPSED, "lapsed")


class NewPasswordForm(forms.Form):
    """The two fields with which any password is chosen."""

    password = _password_field(
        "Password", validators=[users.check_new_password], help_text="At least 8 characters, and not a common one."
    )
    password_again = _password_field("Confirm password")

    def clean_password_again(self) -> str:
        again = self.cleaned_data["password_again"]
        if self.cleaned_data.get("password", again) != again:
            raise ValidationError("The two passwords differ.", "password_mismatch")
        return str(again)


class ReplacePasswordForm(NewPasswordForm):
    def __init__(self, *args: Any, instance: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance = instance
        self.fields["password"].label = "New password"
        self.standing_access = standing_access.describe(instance)


class ResetPasswordForm(ReplacePasswordForm):
    keep_access = forms.BooleanField(label="It was only forgotten, so keep these", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.standing_access:
            del self.fields["keep_access"]

    def commit(self, actor: User) -> User:
        end_access = not self.cleaned_data.get("keep_access")
        return users.set_password(self.instance, self.cleaned_data["password"], actor, end_access)


class ChangePasswordForm(ReplacePasswordForm):
    current_password = _password_field("Current password", "current-password")
    end_access = forms.BooleanField(label="Also end everything that acts as me", required=False, initial=True)
    field_order = ["current_password"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["end_access"].help_text = (
            "Leave it ticked if someone else may have had your password. "
            f"You have {self.standing_access or 'no API token, Slack link, trigger or unfinished run'}. "
            "A trigger is only switched off."
        )

    def commit(self, actor: User) -> User:
        return users.set_password(self.instance, self.cleaned_data["password"], actor, self.cleaned_data["end_access"])

    def clean_current_password(self) -> None:
        if not self.instance.check_password(self.cleaned_data["current_password"]):
            raise ValidationError("That is not your current password.", "password_incorrect")


class FirstAdminForm(NewPasswordForm, forms.ModelForm):
    class Meta:
        model = User
        fields = ["username"]
        field_classes = {"username": UsernameField}
        help_texts = {"username": "Letters, digits and @ . + - _. It cannot be changed later."}
        widgets = {"username": forms.TextInput({"autofocus": True})}


class NewUserForm(FirstAdminForm):
    role = forms.ChoiceField(choices=ROLE_CHOICES, initial=Role.MEMBER, widget=forms.RadioSelect)

    class Meta(FirstAdminForm.Meta):
        fields = ["username", "email", "role", "group_ids"]
        help_texts = FirstAdminForm.Meta.help_texts | EMAIL_HELP

    def commit(self, actor: User) -> User:
        return users.create_user(self.instance, self.cleaned_data["password"], actor)


class UserForm(EditForm, forms.ModelForm):
    role = forms.ChoiceField(choices=ROLE_CHOICES, widget=forms.RadioSelect)

    class Meta:
        model = User
        fields = users.EDITABLE_FIELDS
        help_texts = EMAIL_HELP | {
            "is_active": "A deactivated user cannot sign in or use a token. Their chats are kept."
        }

    def commit(self, actor: User) -> User:
        with self.saving():
            return users.update_user(self.instance, actor)

    def lock_row(self) -> User | None:
        return users.lock(self.instance.pk)


class TokenForm(forms.ModelForm):
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(7, "In 7 days"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")],
        coerce=int,
        initial=90,
        required=False,
    )
    only_agents = forms.MultipleChoiceField(
        label="Limit it to these agents",
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "choices-inline"}),
        help_text="It can then only run them, with a member's rights, and read what it started. "
        "With none ticked, it can do all that you can.",
    )

    class Meta:
        model = ApiToken
        fields = ["name"]
        help_texts = {"name": "What will use it, so that you know later which one to revoke."}

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["only_agents"].choices = [(each, each) for each in runnable_agents(user)]  # type: ignore[attr-defined]

    def commit(self, actor: User) -> str:
        days, agents = self.cleaned_data["days"], self.cleaned_data["only_agents"] or None
        expires_at = timezone.now() + timedelta(days=days) if days else None
        return issue_token(actor, self.cleaned_data["name"], actor, expires_at, agents)
