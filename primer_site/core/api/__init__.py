"""What every app's REST API is built from."""
