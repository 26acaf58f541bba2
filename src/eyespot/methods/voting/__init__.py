"""The implicit shape model."""
