"""The bundle format, and the built-in bundles."""
