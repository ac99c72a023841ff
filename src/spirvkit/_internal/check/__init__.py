"""Rules that a module is held to. Nothing here changes one."""
