"""Parts of pages and forms: concurrent edits, double submits, numbers and maths."""
