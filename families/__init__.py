"""Edge weights and Markov clustering."""
