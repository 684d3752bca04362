"""The one gate, which allows a call, blocks it or asks a person."""
