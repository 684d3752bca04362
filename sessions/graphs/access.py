from agents.access import declare_runnable
from sessions.graphs.models import Graph

declare_runnable(Graph)
