from django.apps import AppConfig
from django.db.models.signals import post_delete


class ReplaysConfig(AppConfig):
    name = "agents.replays"

    def ready(self) -> None:
        from agents.replays import moves as replay_moves
        from agents.replays.models import Replay
        from agents.runs.pages import conversation_urls
        from agents.runs.state import moves

        moves.kinds[moves.REPLAY] = moves.RunKind(replay_moves.next_move)
        conversation_urls.url_names[moves.REPLAY] = "replays:detail"
        post_delete.connect(replay_moves.delete_copy, sender=Replay)
