"""One folder for each way to reach a model. `protocol.py` says what an adapter is."""
