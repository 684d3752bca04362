"""A small model that runs inside the worker, on mistral.rs."""
