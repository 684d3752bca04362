"""Who may read and fill a collection. Its groups bind everyone but admins, whichever agent has it."""

from typing import Any

from django.db.models import CharField, Q, QuerySet, Value
from django.db.models.functions import Concat

from agents.knowledge.models import Citation, Collection, Document
from agents.models import Agent
from agents.runs.models import Transcript
from primer_site.core import access
from primer_site.core.models import Role, User
from toolsets.access import COLLECTION


def _readers(user: User) -> Q:
    return access.from_role(user, Role.ADMIN) | access.in_its_groups(user)


def _editors(user: User) -> Q:
    return access.from_role(user, Role.OPERATOR, _readers(user))


def _of_collection(action: access.Action) -> access.Rule:
    return lambda user: access.condition(user, action, Collection, "collection")


def _citation_readers(user: User) -> Q:
    return _of_collection(access.VIEW)(user) & access.condition(user, access.VIEW, Transcript, "home")


access.declare(Collection, view=_readers, use=_readers, change=_editors)
access.declare(Document, view=_of_collection(access.VIEW), change=_of_collection(access.CHANGE))
access.declare(Citation, view=_citation_readers)


def closed_collections(user: User) -> QuerySet[Any, str]:
    closed = Collection.objects.exclude(_readers(user)).order_by()
    return closed.values_list(Concat(Value(COLLECTION), "id", output_field=CharField()), flat=True)


def agents_with(collection: Collection) -> list[str]:
    return [agent.mention for agent in Agent.objects.filter(collections__overlaps=[collection.id]).only("id")]
