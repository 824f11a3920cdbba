"""The one reader for tables, which serves every input."""
