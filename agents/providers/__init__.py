"""Model providers: their rows, and one typed stream from any model."""
