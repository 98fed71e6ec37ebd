"""Builds a back end, starts it in a jail, and runs BaxBench's tests on it from outside."""
