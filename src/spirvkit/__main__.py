"""`python -m spirvkit` is the `spirvkit` command."""

import sys

from spirvkit.cli import main

if __name__ == "__main__":
    sys.exit(main())
