"""The text of a study."""
