"""The intermediate representation; `core` describes it."""
