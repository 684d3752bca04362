"""Code that relies on a library's internals. Each module says why, and tests/core/patches notices a change."""
