"""What a failed model call means to a person, and what each role can do about it."""

from dataclasses import dataclass

from primer_site.core.models import ROLES, Role

ASK_ADMIN = "Tell an admin, or choose another agent."
TRY_LATER = "Try again in a while."


@dataclass(frozen=True)
class Advice:
    plain: str
    # The advice for a user whose role cannot fix the cause.
    otherwise: str
    fix: str = ""
    fixed_by: Role = Role.ADMIN

    def is_fixed_by(self, role: str) -> bool:
        return bool(self.fix) and ROLES.index(role) >= ROLES.index(self.fixed_by)

    def step_for(self, role: str) -> str:
        return self.fix if self.is_fixed_by(role) else self.otherwise


NOT_SET_UP = "The model's provider is not set up right."
BROKE_OFF = Advice("The answer broke off.", "Try again.")
ADVICE = {
    "bad_key": Advice("The model's provider refused access.", ASK_ADMIN, "Check the provider's API key."),
    "no_credit": Advice("The account at the model's provider is out of credit.", ASK_ADMIN, "Check its billing."),
    "not_found": Advice(NOT_SET_UP, ASK_ADMIN, "Check the provider's base URL and model names."),
    "redirected": Advice(NOT_SET_UP, ASK_ADMIN, "Give the provider the final base URL."),
    "not_an_api": Advice(NOT_SET_UP, ASK_ADMIN, "Check the provider's base URL."),
    "unreachable": Advice(
        "The model's server cannot be reached.",
        "Try again in a while, and tell an admin if it goes on.",
        "Check that the server is running and that the provider's base URL is right.",
    ),
    "stalled": Advice(
        "The model stopped answering.", "Try again.", "If it is only slow, raise the provider's stall limit."
    ),
    "model_missing": Advice(
        "The agent's model is no longer offered.",
        "Tell an operator, or choose another agent.",
        "Choose another model for the agent, or have it added to the provider.",
        Role.OPERATOR,
    ),
    "bad_request": Advice(
        "The model's provider refused the request.",
        "Put it another way, and tell an operator if it goes on.",
        "If it goes on, check the agent's model, settings and tools.",
        Role.OPERATOR,
    ),
    "rate_limited": Advice("The model's provider is getting too many requests.", TRY_LATER),
    "server_error": Advice("The model's provider has a fault.", TRY_LATER),
    "prompt_too_long": Advice("This is too long for the model.", "Send less at once."),
    "broken_stream": BROKE_OFF,
    "stream_error": BROKE_OFF,
}


def with_advice(code: str, detail: str, role: str = Role.ADMIN) -> str:
    if code not in ADVICE:
        return detail
    return f"{with_full_stop(detail)} {ADVICE[code].step_for(role)}"


def with_full_stop(detail: str) -> str:
    """Ends a provider's message with a full stop, so that our advice can follow it."""
    return f"{detail}." if detail[-1:].isalnum() else detail
