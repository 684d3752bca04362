import base64

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from agents.providers.events import Image, PromptMessage
from agents.providers.known_models import sees_images
from tests.agents.providers.paths import user
from tests.chats.test_attachments import picture


def test_an_image_reaches_each_provider_beside_a_second_message(path, settings):
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}
    file = default_storage.save("red", ContentFile(picture()))
    shown = PromptMessage("user", "Look", images=(Image("red.png", "image/png", file),))
    path.using(vision=True).ask(shown, user("What colour is it?"))
    assert base64.b64encode(picture()).decode() in path.sent
    assert "What colour is it?" in path.sent


@pytest.mark.parametrize(
    ("kind", "model", "stated", "expected"),
    [
        ("openai", "gpt-4o", None, True),
        ("openai", "gpt-4o", False, False),
        ("openai", "gpt-3.5-turbo", None, False),
        ("openai_compatible", "our-own", None, False),
        ("openai_compatible", "our-own", True, True),
        ("local", "gpt-4o", None, False),
    ],
)
def test_a_model_sees_images_if_an_admin_or_the_table_says_so(kind, model, stated, expected):
    assert sees_images(kind, model, stated) is expected
