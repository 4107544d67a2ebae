"""Species and gene trees, their reconciliation, orthologs and orthogroups."""
