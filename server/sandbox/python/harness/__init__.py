"""This package runs inside the sandbox. It uses only the standard library."""
