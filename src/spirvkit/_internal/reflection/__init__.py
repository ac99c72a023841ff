"""What a module shows to the host."""
