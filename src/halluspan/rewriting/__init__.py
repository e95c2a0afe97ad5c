"""A rewrite is an original plus edits."""
