"""Reading the user's genomes and tables."""
