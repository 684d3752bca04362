"""The small languages that people write in: CEL, templates and YAML."""
