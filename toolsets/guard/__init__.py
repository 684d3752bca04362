"""The guard against prompt injection: after untrusted text, a call to an address that nobody named asks a person."""
