import base64
import errno
import io
import os
from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone
from PIL import Image
from pillow_heif import register_heif_opener

from chats.models import Attachment
from tests.support.documents import locked_pdf, pdf
from tests.support.lab import ok, settled
from tests.support.model_server import Reply, call, play


def path_of(attachment_id):
    """Where 0.1.0 kept it too."""
    return settings.PRIMER_DATA_DIR / "attachments" / attachment_id


def picture(image_format="PNG", size=(40, 20), mode="RGB", **options):
    Image.new(mode, size, "red").save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def upload(chat, data, name="notes.txt"):
    return chat.person.api.post(f"{chat.path}attachments/", files={"file": (name, data)})


def attach(chat, data, name="notes.txt"):
    return ok(upload(chat, data, name), 201)["id"]


def post(chat, content, *ids):
    return chat.person.api.post(f"{chat.path}messages/", json={"content": content, "attachments": ids})


def say(chat, content, *ids):
    return settled(chat.person, ok(post(chat, content, *ids), 202)["run"]["id"])


def refusal(response):
    return response.status_code, response.json()["errors"][0]["code"]


def give_sight(lab, vision=True):
    lab.provider.models[0]["vision"] = vision
    lab.provider.commit(None)


def images_sent(lab):
    contents = [message["content"] for message in lab.model.requests[-1]["messages"]]
    addresses = [part["image_url"]["url"] for parts in contents if isinstance(parts, list) for part in parts[:-1]]
    return [Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))) for address in addresses]


@pytest.fixture
def chat(lab, member):
    give_sight(lab)
    return lab.chat(member)


@pytest.mark.parametrize(
    "data", ["a,é\nb".encode(), "\ufeffa,é\r\nb".encode(), "a,é\rb".encode("cp1252"), "a,é\r\nb".encode("utf-16")]
)
def test_a_text_file_reaches_the_model_however_it_was_saved(lab, chat, data):
    say(chat, "Sum up", file_id := attach(chat, data))
    assert lab.model.requests[0]["messages"][0]["content"] == '<file name="notes.txt">\na,é\nb\n</file>\n\nSum up'
    listed = {"id": file_id, "name": "notes.txt", "media_type": "text/plain", "size": len(data)}
    assert [(each["content"], each["attachments"]) for each in chat.messages()] == [("Sum up", [listed]), ("ok", [])]


@pytest.mark.parametrize(("image_format", "mode"), [("PNG", "RGBA"), ("JPEG", "L"), ("GIF", "P"), ("WEBP", "RGB")])
def test_an_image_needs_no_words_and_is_scaled_down(lab, chat, image_format, mode):
    say(chat, "", attach(chat, picture(image_format, (3136, 200), mode), "scan"))
    assert [image.size for image in images_sent(lab)] == [(1568, 100)]
    assert chat.read()["title"] == "scan"


@pytest.mark.parametrize("image_format", ["JPEG", "HEIF"])
def test_a_photo_goes_upright_and_without_its_metadata(lab, chat, image_format):
    register_heif_opener()
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "A camera"})
    say(chat, "Look", attach(chat, picture(image_format, exif=exif.tobytes())))
    assert [(image.size, dict(image.getexif())) for image in images_sent(lab)] == [((20, 40), {})]


def test_a_model_that_cannot_see_refuses_before_anything_is_sent(lab, chat):
    file_id = attach(chat, picture())
    give_sight(lab, None)
    for refused in (post(chat, "Look", file_id), upload(chat, picture())):
        assert refusal(refused) == (400, "no_vision")
        assert "fake, which cannot see images" in refused.text
    assert (chat.messages(), lab.model.requests) == ([], [])


@pytest.mark.parametrize("lose", [lambda lab, file: give_sight(lab, False), lambda lab, file: path_of(file).unlink()])
def test_the_chat_goes_on_when_an_earlier_image_can_no_longer_be_sent(lab, chat, lose):
    say(chat, "Look", file_id := attach(chat, picture(), "cat.png"))
    lose(lab, file_id)
    assert chat.say("And now?")["status"] == "completed"
    assert lab.model.requests[-1]["messages"][0]["content"].endswith("(You cannot see cat.png.)")
    chat.say("And later?")
    assert chat.contents("notice") == ["The model cannot see the image cat.png, which is left out."]


def test_an_image_that_the_provider_refuses_does_not_spoil_the_next_message(lab, chat):
    lab.model.responder = lambda body: images_sent(lab) and Reply("Unsafe content", status=400)
    assert "Unsafe content" in say(chat, "Look", attach(chat, picture()))["error"]["detail"]
    assert chat.say("Never mind")["output"] == "ok"


def test_only_the_image_that_is_refused_is_left_out_and_the_chat_says_so(lab, chat):
    lab.model.responder = lambda body: 13 in [each.width for each in images_sent(lab)] and Reply("Bad", status=400)
    say(chat, "Look", attach(chat, picture(size=(7, 1)), "good.png"))
    say(chat, "And at this", attach(chat, picture(size=(13, 1)), "bad.png"))

    assert chat.say("Never mind")["output"] == "ok"
    assert [image.width for image in images_sent(lab)] == [7]
    assert "the image bad.png" in chat.contents("notice")[0]


def test_only_the_newest_images_go_to_the_model(lab, chat):
    for widths in (range(1, 6), range(6, 14)):
        say(chat, "Look", *[attach(chat, picture(size=(width, 1))) for width in widths])
    assert [image.width for image in images_sent(lab)] == list(range(6, 14))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: b"", (400, "empty")),
        (lambda: b"%PDF-1.7\n\xe2\xe3\xcf\xd3", (400, "damaged")),
        (lambda: pdf(""), (400, "no_text")),
        (locked_pdf, (400, "password")),
        (lambda: "text".encode("utf-16-le"), (400, "unsupported_type")),
        (lambda: picture(size=(400, 400))[:-400], (400, "damaged")),
        (lambda: picture(size=(8000, 8000), mode="1"), (413, "too_large")),
        (lambda: picture() + bytes(32 * 2**20), (413, "too_large")),
    ],
    ids=["empty", "pdf", "scan", "password", "binary", "cut short", "pixels", "bytes"],
)
def test_an_unusable_file_is_refused_by_name(chat, make, expected):
    refused = upload(chat, make(), "thing")
    assert (refusal(refused), "thing" in refused.text) == (expected, True)
    assert not Attachment.objects.exists()


def test_a_message_takes_only_its_chats_files_and_only_so_much(lab, chat, member):
    file_id = attach(chat, b"words")
    assert refusal(post(chat, "Read", *[file_id] * 9)) == (400, "max_length")
    assert refusal(post(lab.chat(member), "Read", file_id)) == (400, "does_not_exist")
    assert refusal(post(chat, " ")) == (400, "blank")
    with chat.socket() as socket:
        socket.send("Read", attachments=file_id)
        assert "list" in socket.until("error")[-1]["detail"]
    assert chat.messages() == []


def test_files_wait_until_a_question_is_answered(lab, member):
    chat = lab.chat(member, tools=["system__ask_user"])
    chat.say(play(call("system__ask_user", question="Which?")))
    assert refusal(post(chat, "This one", attach(chat, b"words"))) == (409, "question_open")
    assert not Attachment.objects.get().is_sent


def test_a_stored_file_is_a_download_for_its_owner_alone(chat, member, admin):
    url = ok(upload(chat, b"<h1>Hello</h1>", "page.html"), 201)["url"]
    served = member.browser.get(url, headers={"Accept": "text/html"})
    assert (served.text, served.headers["Content-Type"]) == ("<h1>Hello</h1>", "text/plain; charset=utf-8")
    assert served.headers["Content-Disposition"] == 'attachment; filename="page.html"'
    assert served.headers["X-Content-Type-Options"] == "nosniff"
    assert (admin.browser.get(url).status_code, admin.browser.delete(url).status_code) == (404, 404)


def test_a_file_goes_when_it_is_removed_left_unsent_or_its_chat_is_deleted(chat, member):
    sent, removed, forgotten = (attach(chat, b"words") for _ in range(3))
    say(chat, "Read", sent)
    assert refusal(member.api.delete(f"attachments/{sent}/")) == (409, "already_sent")
    member.api.delete(f"attachments/{removed}/")
    assert not path_of(removed).exists()
    Attachment.objects.update(created_at=timezone.now() - timedelta(days=2))
    attach(chat, b"more")
    assert (path_of(sent).exists(), path_of(forgotten).exists()) == (True, False)
    member.api.delete(chat.path)
    assert not path_of(sent).exists()


def test_an_upload_that_fails_half_way_leaves_no_file(lab, member, settings, monkeypatch):
    def no_room(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    chat, folder = lab.chat(member), settings.PRIMER_DATA_DIR / "attachments"
    before = set(folder.glob("*"))
    monkeypatch.setattr(os, "fsync", no_room)

    assert member.api.post(f"{chat.path}attachments/", files={"file": ("a.txt", b"text")}).status_code == 507
    assert set(folder.glob("*")) == before
