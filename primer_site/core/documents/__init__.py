"""The one reader: the bytes of any ordinary file go in, and pages of text come out."""
