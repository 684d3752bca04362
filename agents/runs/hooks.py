"""Where higher apps take part in model calls. Each function is called with the tree locked."""

from collections.abc import Callable

from agents.providers.endpoint import Endpoint
from agents.runs.models import Run
from agents.runs.moves import Reply
from agents.runs.tree import Tree

# True keeps the run from making the call. It then waits until something wakes it.
hold_model_call: list[Callable[[Tree, Run, Endpoint], bool]] = []
# Just before the call's step is stored.
on_reply: list[Callable[[Tree, Run, Reply], None]] = []
