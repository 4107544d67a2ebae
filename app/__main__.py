"""`python -m allkin` is the `allkin` command."""

from allkin.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
