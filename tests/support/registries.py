"""Changing a registry for one test."""

from toolsets import registry


def restore_afterwards(monkeypatch, *registries):
    for each in registries:
        monkeypatch.setattr(each, "entries", each.entries)


def offer_toolset(monkeypatch, toolset):
    restore_afterwards(monkeypatch, registry.in_code)
    registry.in_code.add(toolset, key=toolset.id)
