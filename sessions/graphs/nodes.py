"""The kinds of node: their fields, and the input that each makes of them. `starting.py` runs them."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from primer_site.core.formats.cel import CelError
from primer_site.core.formats.interpolation import as_json, as_text
from sessions.graphs import limits
from sessions.graphs.expressions import Scope


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class BaseNode(Strict):
    # The field whose strings may hold {{ }}.
    template_field: ClassVar[str] = "input"

    # Empty on a map's own node.
    id: str = ""

    def prepare(self, scope: Scope) -> Any:
        """Raises CelError."""
        return scope.fill(getattr(self, self.template_field))


class AgentNode(BaseNode):
    kind: Literal["agent"]
    agent: str
    input: Any
    output_schema: dict[str, Any] | None = None

    def prepare(self, scope: Scope) -> str:
        return as_text(super().prepare(scope))


class ToolNode(BaseNode):
    template_field = "arguments"

    kind: Literal["tool"]
    tool: str
    # Text is for one expression that gives the whole object.
    arguments: Any = {}


class ApprovalNode(BaseNode):
    template_field = "message"

    kind: Literal["approval"]
    message: str

    def prepare(self, scope: Scope) -> str:
        return as_text(super().prepare(scope))


class GraphNode(BaseNode):
    kind: Literal["graph"]
    graph: str
    input: Any = None


class MapNode(BaseNode):
    kind: Literal["map"]
    over: str
    node: "Node"
    max_parallel: Annotated[int, Field(ge=1, le=limits.MAX_PARALLEL)] | None = None

    def prepare(self, scope: Scope) -> list[Any]:
        """The input of each item's node."""
        items = as_json(scope.evaluate(self.over))
        if not isinstance(items, list):
            raise CelError(f"{self.over} is not a list.")
        if len(items) > limits.MAX_MAP_ITEMS:
            raise CelError(f"A map may have {limits.MAX_MAP_ITEMS:,} items, and {self.over} has {len(items):,}.")
        inputs, length = [], 0
        for item in items:
            inputs.append(self.node.prepare(scope.with_item(item)))
            if (length := length + len(as_text(inputs[-1]))) > limits.MAX_VALUE_LENGTH:
                raise CelError(f"The items' inputs come to more than {limits.MAX_VALUE_LENGTH:,} characters.")
        return inputs


class Edge(Strict):
    source: str = Field(alias="from")
    target: str = Field(alias="to")
    when: str | None = None


Node = Annotated[AgentNode | ToolNode | ApprovalNode | GraphNode | MapNode, Field(discriminator="kind")]
MapNode.model_rebuild()
read_node = TypeAdapter[Node](Node).validate_python
KINDS = [get_args(node.model_fields["kind"].annotation)[0] for node in get_args(get_args(Node)[0])]


def innermost(node: Node) -> Node:
    return innermost(node.node) if isinstance(node, MapNode) else node
