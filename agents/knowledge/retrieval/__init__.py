"""Finding passages: splitting pages into them, the index in memory, and ranking."""
