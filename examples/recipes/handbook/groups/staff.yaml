id: handbook-readers
description: They may read the handbook, and ask its assistant.
