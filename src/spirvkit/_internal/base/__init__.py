"""What everything else stands on: errors, diagnostics, files and worker processes."""
