from typing import Any

MAX_TITLES = 200
MAX_TITLE_LENGTH = 80


def titles_in(schema: dict[str, Any]) -> dict[str, str]:
    """The title of each argument that has one, by its path, such as `payee.iban`."""
    titles, waiting = {}, [("", schema)]
    for prefix, each in waiting:
        properties = each.get("properties")
        for name, part in properties.items() if isinstance(properties, dict) else ():
            if isinstance(part, dict) and len(waiting) < MAX_TITLES:
                waiting.append((f"{prefix}{name}.", part))
                if isinstance(title := part.get("title"), str) and title.strip():
                    titles[prefix + name] = title[:MAX_TITLE_LENGTH]
    return titles
