"""The command line: `main`, a module for each command, and the options that they share."""
