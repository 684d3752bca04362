from django.apps import AppConfig
from django.db.models.signals import post_delete


class ReplaysConfig(AppConfig):
    name = "agents.replays"

    def ready(self) -> None:
        from agents.replays import playing
        from agents.replays.models import Replay
        from agents.runs import moves
        from agents.runs.pages import places

        moves.kinds[moves.REPLAY] = moves.RunKind(playing.next_move)
        places.url_names[moves.REPLAY] = "replays:detail"
        post_delete.connect(playing.delete_copy, sender=Replay)
