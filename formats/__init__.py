"""Reading proteomes and writing other tools' formats."""
