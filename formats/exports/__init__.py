"""Writing a release in other tools' formats."""
