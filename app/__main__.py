"""`python -m allkin` is the `allkin` command."""

from allkin.cli.main import program

if __name__ == "__main__":
    raise SystemExit(program())
