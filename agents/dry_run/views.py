from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.functional import cached_property

from agents.dry_run.evaluation import dry_run
from agents.dry_run.suggested_rule import with_rule_for
from agents.runs.models import InboxItem, ItemKind
from primer_site.core import access, views
from primer_site.core.models import Role
from toolsets.contract import ANY_CALL, SEPARATOR
from toolsets.forms.policies import PolicyForm
from toolsets.gate import checks
from toolsets.gate.rules import Action, validate_rules
from toolsets.guard import known_targets
from toolsets.models import Policy
from toolsets.views.policies import Editing

POLICY_TERMS = (
    "rules",
    "otherwise",
    "timeout_seconds",
    "approvers",
    "approver_groups",
    "approvals_needed",
    "known_targets",
)


class DryRunPanel(views.RoleRequired):
    """The editor posts its fields here as they are typed."""

    role = Role.OPERATOR

    def post(self, request: HttpRequest) -> HttpResponse:
        form = PolicyForm(request.POST)
        # What only stands in the way of saving, such as a taken id, does not matter here.
        form.is_valid()
        draft, context = form.instance, dict[str, Any]()
        draft.pk = request.GET.get("policy", "").replace("\0", "")
        try:
            validate_rules(draft.rules)
            known_targets.cleaned(draft.known_targets)
            if draft.toolset and draft.tool and draft.otherwise:
                context |= {"result": dry_run(draft, self.user), "warning": draft.warning}
        except ValidationError as error:
            context["problems"] = error.messages
        return render(request, "dry_run/panel.html", context)


class RuleFromCall(Editing, views.UpdateView):
    """The editor of the tool's own policy, or of a new one that starts as a copy of the toolset's."""

    @cached_property
    def item(self) -> InboxItem:
        items = access.restrict(InboxItem, self.user).filter(kind=ItemKind.APPROVAL, call__isnull=False)
        return get_object_or_404(items, pk=self.kwargs["item"])

    def get_object(self, queryset: Any = None) -> Policy:
        toolset, _, name = self.item.tool.partition(SEPARATOR)
        policy = checks.policies_for(toolset, [name])[name] or Policy(otherwise=Action.ALLOW)
        if policy.tool == name:
            return policy
        terms = {field: getattr(policy, field) for field in POLICY_TERMS}
        return Policy(toolset=toolset, tool=name, **terms)

    def get_initial(self) -> dict[str, Any]:
        return {"rules": with_rule_for(self.item, self.object.rules)}

    def get_title(self) -> str:
        return f"Policy for {self.item.tool}"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(from_item=self.item, **kwargs)


class TargetsFromCall(RuleFromCall):
    """The same editor, with what the guard asked about added to the known targets."""

    adds_targets = True

    def get_initial(self) -> dict[str, Any]:
        if not self.item.guard:
            raise Http404
        asks_of_any_call = f"guard {checks.THE_CALL.key}" in self.item.grounds
        # A star in what a model wrote must not become a wildcard.
        values = [each for each in self.item.guard["values"] if "*" not in each and not known_targets.problem_of(each)]
        return {"known_targets": [*self.object.known_targets, *([ANY_CALL] if asks_of_any_call else values)]}
