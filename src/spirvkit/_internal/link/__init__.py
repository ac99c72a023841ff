"""The linker: several modules to one."""
