"""Facts computed from the IR. Nothing is cached: a pass asks for what it needs, when it needs it."""
