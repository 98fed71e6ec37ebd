"""Runs checks on candidates.

Input-and-output tests compare values outside the candidate's process.
"""
