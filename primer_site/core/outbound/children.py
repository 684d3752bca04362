import os


def inherited_environment() -> dict[str, str]:
    """For a program that primer starts. primer's own settings hold secrets."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PRIMER_")}
