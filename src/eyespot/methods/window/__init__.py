"""Any descriptor with any classifier."""
