"""All homologous protein pairs among many genomes, and their families."""
