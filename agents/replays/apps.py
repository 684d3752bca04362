from django.apps import AppConfig
from django.db.models.signals import post_delete


class ReplaysConfig(AppConfig):
    name = "agents.replays"

    def ready(self) -> None:
        from agents.replays import moves as replay_moves
        from agents.replays.models import Replay
        from agents.runs.state import moves
        from agents.runs.state.transcript_kinds import TranscriptKind, transcript_kinds

        moves.kinds.add(moves.RunKind(replay_moves.next_move), key=moves.REPLAY)
        transcript_kinds.add(TranscriptKind("replays:detail"), key=moves.REPLAY)
        post_delete.connect(replay_moves.delete_copy, sender=Replay)
