"""Checking arguments against a tool's JSON Schema, within a time limit."""
