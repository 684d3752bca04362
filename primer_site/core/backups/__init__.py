"""A backup is a gzipped tar of `manifest.json`, `rows/TABLE.jsonl` and the folders under `files/`."""

FORMAT = 1
MANIFEST = "manifest.json"
# In the data folder.
FOLDERS = ("workspaces",)
# In Django's default storage, which is the data folder too, or a bucket.
PREFIXES = ("attachments", "documents")
# While this file is in the data folder, the rows are not safe to run on, and only a restore starts.
UNFINISHED = "restore.unfinished"
CUT_SHORT = "A restore was cut short. Run `primer restore` again."


class BackupError(Exception):
    """Its text tells an operator what to do."""
