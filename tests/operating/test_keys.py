import pytest
from django.core.exceptions import ImproperlyConfigured

from agents.providers.models import Provider
from primer_site.core.backups import secret_key
from tests.support.stack import Stack


@pytest.fixture
def provider(lab, admin):
    admin.api.patch("providers/lab/", json={"api_key": "sk-rotated"})
    return Provider.objects.filter(id="lab")


def test_secrets_move_to_a_new_key(provider, settings):
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new key", [settings.SECRET_KEY]
    secret_key.encrypt_anew()
    settings.SECRET_KEY_FALLBACKS = []
    secret_key.check_key()
    assert provider.get().api_key == "sk-rotated"


def test_a_lost_key_is_named_and_its_secrets_can_be_forgotten(provider, settings):
    settings.SECRET_KEY = "another key"
    with pytest.raises(ImproperlyConfigured, match="PRIMER_SECRET_KEY"):
        secret_key.check_key()
    with pytest.raises(ImproperlyConfigured, match="API key of lab"):
        secret_key.encrypt_anew()
    assert secret_key.encrypt_anew(forget_unreadable=True) == 1
    assert provider.get().api_key == ""


@pytest.mark.services
def test_the_kept_key_is_rotated_only_while_primer_is_stopped(primer):
    with Stack(workers=0) as stack:
        models = [{"name": "any", "context_window": 4096}]
        stack.admin.create("providers/", id="p", kind="openai", api_key="sk-rotated", models=models)
        here, key_file = {"PRIMER_DATA_DIR": stack.env["PRIMER_DATA_DIR"]}, stack.folder / "data/secret.key"
        old_key = key_file.read_text()
        assert "Stop it first" in primer("rotate-key", **here).stderr
        stack.server.terminate()
        stack.server.exit_status()

        stack.primer("rotate-key")
        assert old_key not in key_file.read_text()
        assert key_file.with_suffix(".retired").read_text() == old_key
        assert "is not the one that" in primer("token", "admin", PRIMER_SECRET_KEY=old_key, **here).stderr
        stack.revive()
        assert stack.admin.api.get("providers/p/").status_code == 200
