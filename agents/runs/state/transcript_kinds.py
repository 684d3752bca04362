"""What higher apps say of the transcripts that they own, such as chats and sessions."""

from dataclasses import dataclass

from primer_site.core.registry import Registry


@dataclass(frozen=True)
class TranscriptKind:
    # The name of the url that shows one. It takes the transcript's id.
    url_name: str
    # People come back to it, so pruning keeps its messages and its newest run.
    is_lasting: bool = False
    # It gets a workspace of its own when it first needs one.
    owns_workspace: bool = False


transcript_kinds: Registry[TranscriptKind] = Registry()
