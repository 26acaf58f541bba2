"""One module per family of methods. Each lists its table-printing functions in `TABLES`."""
