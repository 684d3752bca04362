"""Slack on loopback, as its documentation describes it: the Web API's limits, and signed events that are retried."""

import hmac
import itertools
import json
import re
import time
from urllib.parse import urlencode

from tests.support.listeners import Answer, Listener
from tests.support.waiting import eventually

TOKEN, SECRET, TEAM, BOT = "xoxb-test-token", "slack-signing-secret", "T1", "UBOT"


class Slack(Listener):
    """`messages` holds what a workspace would show. Set `seconds_between_posts` to limit each channel's rate."""

    def __init__(self, client):
        super().__init__()
        self.client, self.messages, self.whispers, self.refused = client, [], [], []
        self.seconds_between_posts, self.throttled, self._posted_at = 0, 0, {}
        self._serial, self._files = itertools.count(1), {}

    def new_ts(self):
        return f"1700000000.{next(self._serial):06}"

    def share(self, name, data):
        """The file as an event lists it."""
        self._files[path := f"/files-pri/{next(self._serial)}"] = data
        return {"name": name, "url_private_download": self.url + path[1:]}

    def answer(self, request):
        method, message = request.path.removeprefix("/api/"), request.json
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Answer(body={"ok": False, "error": "invalid_auth"})
        if request.path in self._files:
            return Answer(body=self._files[request.path], headers={"Content-Type": "application/octet-stream"})
        if fault := _fault_in(method, message):
            self.refused.append(fault)
            return Answer(body={"ok": False, "error": fault})
        if method == "chat.postMessage":
            if time.monotonic() < self._posted_at.get(message["channel"], 0) + self.seconds_between_posts:
                self.throttled += 1
                return Answer(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "1"})
            self._posted_at[message["channel"]] = time.monotonic()
            # A message to a person lands in their conversation with the app.
            channel = re.sub("^U", "D", message["channel"])
            self.messages.append(message := message | {"ts": self.new_ts(), "channel": channel})
        elif method == "chat.update":
            place = message["channel"], message["ts"]
            next(each for each in self.messages if (each["channel"], each["ts"]) == place).update(message)
        elif method == "chat.postEphemeral":
            self.whispers.append(message)
        return Answer(body={"ok": True} | {name: message[name] for name in ("channel", "ts") if name in message})

    def send(self, body, content_type="application/json", secret=SECRET, age=0, headers=None):
        at = str(int(time.time()) - age)
        signature = hmac.new(secret.encode(), f"v0:{at}:{body}".encode(), "sha256").hexdigest()
        signed = {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={signature}", "Content-Type": content_type}
        response = self.client.post("/bridges/slack/slack/", content=body, headers=signed | (headers or {}))
        assert response.status_code < 500
        return response

    def say(self, user, text, channel="C1", retries=0, **fields):
        """Gives the message's ts. In a channel, a mention comes as two events."""
        message = {"user": user, "text": text, "channel": channel, "ts": self.new_ts()} | fields
        events = [message | {"type": "message", "channel_type": "im" if channel.startswith("D") else "channel"}]
        if f"<@{BOT}>" in text and not channel.startswith("D"):
            events.append(message | {"type": "app_mention"})
        for event in events:
            envelope = {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{next(self._serial)}"}
            body = json.dumps(envelope | {"event": event, "authorizations": [{"user_id": BOT, "is_bot": True}]})
            for number in range(retries + 1):
                retry = {"X-Slack-Retry-Num": str(number), "X-Slack-Retry-Reason": "http_timeout"} if number else {}
                assert self.send(body, headers=retry).status_code == 200
        return message["ts"]

    def press(self, user, message, label):
        action = buttons(message)[label] | {"action_ts": self.new_ts()}
        payload = {"type": "block_actions", "team": {"id": TEAM}, "user": {"id": user}, "actions": [action]}
        payload |= {"channel": {"id": message["channel"]}, "message": message}
        response = self.send(urlencode({"payload": json.dumps(payload)}), "application/x-www-form-urlencoded")
        assert response.status_code == 200

    def nth(self, number):
        return eventually(lambda: self.messages[number - 1 :])[0]

    def whispered(self, words):
        return eventually(lambda: [whisper for whisper in self.whispers if words in whisper["text"]])[0]


def buttons(message):
    rows = [block["elements"] for block in message["blocks"] if block["type"] == "actions"]
    return {button["text"]["text"]: button for row in rows for button in row}


def _fault_in(method, message):
    if method == "auth.test":
        return ""
    blocks = message.get("blocks", [])
    if not message.get("text") and not blocks:
        return "no_text"
    if len(message["text"]) > 4_000:
        return "msg_too_long"
    sections = [block["text"]["text"] for block in blocks if block["type"] == "section"]
    labels = buttons({"blocks": blocks})
    if len(blocks) > 50 or len(labels) > 25 or any(len(label) > 75 for label in labels):
        return "invalid_blocks"
    return "" if all(0 < len(text) <= 3_000 for text in sections) else "invalid_blocks"


def mentions_in(message):
    """Whom Slack would notify. A bare @name counts wherever Slack is left to parse it."""
    texts = [(message["text"], message.get("link_names") or message.get("parse") == "full")]
    for block in message.get("blocks", []):
        parts = [block["text"]] if "text" in block else block["elements"]
        texts += [(part["text"], not part.get("verbatim")) for part in parts if part["type"] == "mrkdwn"]
    return [name for text, parsed in texts for name in re.findall(r"<[!@][^>]+>" + r"|@\w+" * bool(parsed), text)]
