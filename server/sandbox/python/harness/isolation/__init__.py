"""Namespaces, limits and the process that holds foreign code."""
