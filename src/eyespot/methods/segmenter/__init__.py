"""The pixels of a colour class."""
