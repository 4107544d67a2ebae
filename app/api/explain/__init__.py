"""Why a protein or a pair has the results that it has."""
