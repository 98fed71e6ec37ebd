"""Grades tasks whose function is part of a real project, using that project's tests."""
