"""What a module shows to the host and to other stages."""
