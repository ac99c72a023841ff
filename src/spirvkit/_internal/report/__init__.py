"""What a run tells its user, in a form that is JSON as it stands."""
