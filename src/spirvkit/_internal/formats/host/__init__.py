"""The JavaScript module that `--host` writes, and its TypeScript declarations."""
