"""What a module needs in order to run."""
