"""Where higher apps take part in model calls. Each function is called with the tree locked."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.runs.models import Run, Step
from agents.runs.state.moves import Ask, Prepare, Reply
from agents.runs.state.tree import Tree
from primer_site.core.registry import Registry

# By kind of transcript. Asked when a worker claims a root run, before its first move.
prepare_run: Registry[Callable[[Tree], Prepare | None]] = Registry()
# True keeps the run from making the call. It then waits until something wakes it.
hold_model_call: Registry[Callable[[Tree, Run, Endpoint], bool]] = Registry()
# Just before the call's step is stored.
on_reply: Registry[Callable[[Tree, Run, Reply, Step], None]] = Registry()
# Just before the run fails or waits for want of an answer. Given when the asking began.
on_model_error: Registry[Callable[[Run, Ask, ModelError, datetime], None]] = Registry()
# The retrieved passages that an answer's text cites.
find_citations: Registry[Callable[[Tree, str], list[dict[str, Any]]]] = Registry()
