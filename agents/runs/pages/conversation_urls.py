"""Where conversations are shown. Their apps lie above this one, so they say it in AppConfig.ready()."""

# By kind of transcript: the name of a url that takes the transcript's id.
url_names: dict[str, str] = {}
# Under this key in place of a kind: the url that downloads a file which one of its answers links to.
LINKED_FILE = "linked file"
