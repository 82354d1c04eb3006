"""A finished run's models on new data."""
