import pytest

from primer_site.core.backups.saving import back_up
from primer_site.core.files.storage import StorageAway
from tests.chats.test_attachments import attach, give_sight, images_sent, path_of, picture, refusal, say, upload
from tests.support.documents import pdf
from tests.support.knowledge import Shelf
from tests.support.stack import Process, free_port, program

pytestmark = pytest.mark.services


@pytest.fixture
def store(server, tmp_path, settings):
    """rclone serves each folder as a bucket. The server uses `primer`, below the prefix `one`."""
    (bucket := tmp_path / "buckets" / "primer").mkdir(parents=True)
    address = f"127.0.0.1:{free_port()}"
    command = [program("rclone"), "serve", "s3", "--addr", address, "--auth-key", "made-up,made-up-secret"]
    store = Process([*command, "--config", "", bucket.parent], tmp_path / "rclone.log", "Starting s3 server", env={})
    store.start()
    store.bucket = bucket
    names = {"BUCKET": "primer", "PREFIX": "one", "URL": f"http://{address}", "REGION": "us-east-1"}
    names |= {"ACCESS_KEY": "made-up", "SECRET_KEY": "made-up-secret"}
    store.settings = {f"PRIMER_S3_{name}": value for name, value in names.items()}
    for name, value in store.settings.items():
        setattr(settings, name, value)
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "primer_site.core.files.s3.BucketStorage"}}
    yield store
    store.kill()


def files_in(folder, *prefixes):
    paths = [path for prefix in prefixes for path in (folder / prefix).rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_files_live_in_a_bucket_and_backups_carry_them_to_a_disk_and_back(
    lab, admin, member, store, primer, tmp_path, settings
):
    give_sight(lab)
    chat, terms = lab.chat(member), pdf("Thirty days")
    ids = attach(chat, terms, "terms.pdf"), attach(chat, picture())
    say(chat, "Read", *ids)
    assert len(images_sent(lab)) == 1 and not path_of(ids[0]).exists()
    assert member.api.get(f"attachments/{ids[0]}/").content == terms
    (shelf := Shelf(admin)).put({"Größe 1.pdf": terms})
    assert shelf.found("thirty") == ["Größe 1.pdf"]
    assert len(stored := files_in(store.bucket / "one", "attachments", "documents")) == 3

    key, first, second = {"PRIMER_SECRET_KEY": settings.SECRET_KEY}, tmp_path / "1.tar.gz", tmp_path / "2.tar.gz"
    back_up(first)
    assert primer("restore", first, **key).returncode == 0
    assert files_in(tmp_path / "data", "attachments", "documents") == stored
    assert primer("backup", second, **key).returncode == 0
    on_s3 = key | store.settings | {"PRIMER_DATA_DIR": str(tmp_path / "other")}
    assert "PRIMER_S3_PREFIX at a new prefix" in primer("restore", second, **on_s3).stderr
    assert primer("restore", second, **on_s3 | {"PRIMER_S3_PREFIX": "two"}).returncode == 0
    assert files_in(store.bucket / "two", "attachments", "documents") == stored

    member.api.delete(chat.path)
    assert files_in(store.bucket / "one", "attachments") == {}
    store.kill()
    assert refusal(upload(lab.chat(member), b"words")) == (503, "storage_unavailable")
    with pytest.raises(StorageAway):
        back_up(tmp_path / "3.tar.gz")
