"""Resource limits, on a host that may have lower ones of its own."""

import resource


def cap(kind: int, most: int) -> None:
    """Set a limit permanently. A process cannot raise its hard limit, so a lower one stays."""
    hard = resource.getrlimit(kind)[1]
    if hard != resource.RLIM_INFINITY:
        most = min(most, hard)
    resource.setrlimit(kind, (most, most))
