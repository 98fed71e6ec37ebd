"""Tasks whose function lies within a real project, and whose tests are that project's."""
