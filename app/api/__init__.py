"""The jobs that `import allkin` offers, one module for each."""
