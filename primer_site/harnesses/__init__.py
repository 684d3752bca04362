"""Harnesses: bundles of definitions that are installed from git or a folder."""
