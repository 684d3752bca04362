"""Check, preview, install and sync. They are one piece of work, which a worker or the `primer` command does."""

import asyncio
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from django.core.exceptions import ValidationError
from django.db import transaction

from agents.providers.models import Provider
from agents.workspaces.models import Repository
from primer_site.core.models import User
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import report
from primer_site.core.secrecy.masking import MASK
from primer_site.harnesses import limits, parameters, secret_parameters, sources
from primer_site.harnesses.applying import Applier, Change
from primer_site.harnesses.bundles import Bundle, read_bundle
from primer_site.harnesses.models import Harness
from primer_site.harnesses.parameters import STAND_IN, Answer
from primer_site.harnesses.problems import HarnessError, Problem, refuse_if_any
from toolsets.models import StoredToolset
from toolsets.servers.listing import try_out
from toolsets.servers.observations import Observation
from toolsets.servers.server import Server
from toolsets.web.models import SearchService


class Goal(StrEnum):
    # Only check that the harness is valid, ignoring what is installed here.
    CHECK = "check"
    PREVIEW = "preview"
    APPLY = "apply"


@dataclass(frozen=True)
class Order:
    goal: Goal
    source: str
    ref: str = ""
    path: str = ""
    # Blank is the manifest's own.
    id: str = ""
    is_sync: bool = False
    parameters: dict[str, str] = field(default_factory=dict, repr=False)
    user_id: int | None = None
    # The digest from a preview. If the harness or its parameters have changed since, nothing is applied.
    digest: str = ""

    def actor(self) -> User | None:
        return User.objects.get(pk=self.user_id) if self.user_id else None


@dataclass(frozen=True)
class Connection:
    """What a toolset would run or reach."""

    toolset: str
    command: str
    url: str
    # Of its environment or headers.
    names: list[str]


@dataclass
class Plan:
    id: str = ""
    description: str = ""
    revision: str = ""
    # Set once the changes are known.
    digest: str = ""
    parameters: list[Answer] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    connections: list[Connection] = field(default_factory=list)
    # Each one's URL, by its id. Its token would go there.
    repositories: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    applied: bool = False


async def carry_out(order: Order) -> Plan:
    plan = Plan()
    try:
        await report("Reading its files", 0, 4)
        snapshot = await asyncio.to_thread(sources.fetch, order.source, order.ref, order.path)
        bundle = await asyncio.to_thread(read_bundle, snapshot.files)
        installation = _Installation(order, snapshot, bundle, plan)
        await report("Working out the changes", 1, 4)
        servers = await db(installation.dry_run)
        if order.goal == Goal.APPLY and order.digest in ("", plan.digest):
            refuse_if_any(unanswered(answer) for answer in plan.parameters if not answer.is_set)
            # Only now, with consent, does any of its commands run.
            await report("Listing the tools of its servers", 2, 4)
            listings = await _listings(servers)
            await report("Saving the changes", 3, 4, can_cancel=False)
            await db(installation.apply, listings)
            plan.applied = True
    except HarnessError as error:
        plan.problems = error.problems
    return plan


async def _listings(servers: list[Server]) -> dict[str, Observation]:
    room = asyncio.Semaphore(limits.SERVERS_STARTED_AT_ONCE)

    async def listing(server: Server) -> tuple[str, Observation]:
        async with room:
            return server.toolset_id, await try_out(server)

    return dict(await asyncio.gather(*map(listing, servers)))


def unanswered(answer: Answer) -> Problem:
    return Problem(answer.request, f"parameters.{answer.name}")


class _Installation:
    def __init__(self, order: Order, snapshot: sources.Snapshot, bundle: Bundle, plan: Plan) -> None:
        self.order, self.snapshot, self.bundle, self.plan = order, snapshot, bundle, plan
        self.declared = bundle.manifest.parameters
        self.values: dict[str, str] = {}
        plan.id, plan.description = order.id or bundle.manifest.id, bundle.manifest.description
        plan.revision = snapshot.commit

    @transaction.atomic
    def dry_run(self) -> list[Server]:
        """Fill the plan in, and change nothing."""
        harness = self._harness()
        self._resolve(harness)
        kept = {name: value for name, value in harness.secrets.items() if name not in self.order.parameters}
        before = secret_parameters.destinations_of(harness.id)
        toolsets = self._apply(harness, None).toolsets
        after = secret_parameters.destinations_of(harness.id)
        redirected = secret_parameters.redirected(self.bundle, kept, before, after)
        self.plan.parameters = [
            replace(each, is_set=False, is_redirected=True) if each.name in redirected else each
            for each in self.plan.parameters
        ]
        self.plan.connections = list(map(self._connection, toolsets))
        self.plan.connections += [
            Connection("web", "", service.address, []) for service in after if isinstance(service, SearchService)
        ]
        self.plan.repositories = {each.id: each.url for each in after if isinstance(each, Repository)}
        shown = [answer.value for answer in self.plan.parameters]
        self.plan.digest = hashlib.sha256(repr([self.snapshot.files, shown]).encode()).hexdigest()
        transaction.set_rollback(True)
        return [row.server for row in toolsets]

    @transaction.atomic
    def apply(self, listings: Mapping[str, Observation]) -> None:
        self._apply(self._harness(), listings)

    def _connection(self, toolset: StoredToolset) -> Connection:
        secrets = [*toolset.known_secrets, *parameters.keys_in_text(self.declared, self.values)]
        shown = secret_parameters.shown_for_consent(toolset, secrets)
        return Connection(toolset.id, shown.command and shown.address, shown.url, [*toolset.env, *toolset.headers])

    def _harness(self) -> Harness:
        stored = Harness.lock(self.plan.id)
        if self.order.is_sync and not stored:
            raise HarnessError(Problem(f"The harness {self.plan.id} has been uninstalled."))
        if stored and not self.order.is_sync and self.order.goal != Goal.CHECK:
            raise HarnessError(Problem(f"The harness {stored} is installed already. Sync it instead.", "id"))
        return stored or Harness(id=self.plan.id)

    def _resolve(self, harness: Harness) -> None:
        kept = {
            name: stored[name]
            for name, parameter in self.declared.items()
            if name in (stored := harness.secrets if parameter.kind == "secret" else harness.parameters)
        }
        # A value that is sent back as it was shown, masks and all, is the kept one.
        masked = harness.shown_parameters
        sent_back = {
            name for name, value in self.order.parameters.items() if name in kept and value == masked.get(name)
        }
        given = kept | {name: value for name, value in self.order.parameters.items() if name not in sent_back}
        if self.order.goal == Goal.CHECK:
            given = self._stand_in_provider() | self.order.parameters
        self.values, answers = parameters.resolve(self.declared, given)
        self.plan.parameters = [
            replace(each, value=masked[each.name]) if each.value == harness.parameters.get(each.name) else each
            for each in answers
        ]
        problems = [unanswered(answer) for answer in answers if not answer.is_set and answer.kind != "secret"]
        unknown = self.order.parameters.keys() - self.declared.keys()
        problems += [Problem("The harness has no such parameter.", f"parameters.{name}") for name in sorted(unknown)]
        partly_masked = [name for name, value in given.items() if MASK in value and value != kept.get(name)]
        problems += [Problem(f"Give the whole value, with no {MASK}.", f"parameters.{name}") for name in partly_masked]
        refuse_if_any(problems)
        # A preview needs no secret.
        self.values = secret_parameters.stand_ins(self.bundle) | self.values

    def _stand_in_provider(self) -> dict[str, str]:
        models = [{"name": STAND_IN, "context_window": 8192}]
        Provider.objects.update_or_create(id=STAND_IN, defaults={"kind": "openai_compatible", "models": models})
        return {name: STAND_IN for name, each in self.declared.items() if each.kind in ("provider", "model")}

    def _apply(self, harness: Harness, listings: Mapping[str, Observation] | None) -> Applier:
        order, actor = self.order, self.order.actor()
        harness.source, harness.ref, harness.path = self.snapshot.source, order.ref, order.path
        harness.description, harness.revision = self.plan.description, self.plan.revision
        harness.parameters, harness.secrets = {}, {}
        for name, parameter in self.declared.items():
            # Text that was left at its default follows the default at the next sync.
            if parameter.kind != "text" or self.values[name] != parameter.default:
                (harness.secrets if parameter.kind == "secret" else harness.parameters)[name] = self.values[name]
        try:
            harness.commit(actor)
        except ValidationError as error:
            raise HarnessError(*map(Problem, error.messages)) from None
        applier = Applier(harness, self.bundle, self.values, actor, listings, takes_over=order.goal == Goal.CHECK)
        applier.apply()
        self.plan.changes = applier.changes
        return applier
