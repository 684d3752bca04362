"""Channels' two layers, each with a way to send to many groups at once. channels-redis has no batch send."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from channels.layers import InMemoryChannelLayer
from channels_redis.pubsub import RedisPubSubChannelLayer
from channels_redis.utils import create_pool
from redis.asyncio import Redis

Sends = Iterable[tuple[str, dict[str, Any]]]


class MemoryLayer(InMemoryChannelLayer):
    async def send_to_groups(self, sends: Sends) -> None:
        for group, message in sends:
            await self.group_send(group, message)


class RedisLayer(RedisPubSubChannelLayer):
    def __init__(self, host: dict[str, Any], prefix: str) -> None:
        super().__init__(hosts=[host], prefix=prefix)
        self.host = host

    @cached_property
    def publisher(self) -> Redis:
        return Redis(connection_pool=create_pool(self.host))

    async def send_to_groups(self, sends: Sends) -> None:
        """In one round trip. With one for each, tokens wait behind the news of every run that is starting."""
        pipeline = self.publisher.pipeline(transaction=False)
        for group, message in sends:
            pipeline.publish(self._get_group_channel_name(group), self.serialize(message))
        await pipeline.execute()
