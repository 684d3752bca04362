"""Graphs of agents, tools and approvals, and walking them."""
