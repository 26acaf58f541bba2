"""The built-in models, each beside its card."""
