"""What must be known of a module to run it, and the edited copies that run beside it."""
