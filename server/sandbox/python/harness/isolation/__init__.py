"""Namespaces, limits and the process that holds untrusted code."""
