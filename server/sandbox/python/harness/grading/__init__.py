"""Input-and-output tests, with values compared outside the candidate's process."""
