"""The implementation. Nothing here is public, and any of it may change between releases."""
