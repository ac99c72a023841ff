"""spirv-opt as a command. It never validates, since spirvkit does not either."""

import subprocess


def peer_command(*arguments):
    return ["spirv-opt", "--skip-validation", *arguments]


def peer_output(spirv, *flags):
    """None if it refuses the module."""
    done = subprocess.run(peer_command(*flags, "-", "-o", "-"), input=spirv, capture_output=True)
    return None if done.returncode else done.stdout
