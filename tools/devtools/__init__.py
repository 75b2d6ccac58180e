"""The logic behind the scripts in tools/. It needs only the standard library."""
