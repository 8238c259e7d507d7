"""Tries seeds, and reports each failure with its smallest kernel."""

from .compare import DEBUGGER
from .generator import generate
from .shrink import shrink


def report(seed, target, compare, seconds_to_shrink):
    """None if the seed's kernel is right on the target."""
    case = generate(seed)
    failures = [compare(case, target)]
    if failures[0] is None:
        return None

    def still_fails(smaller):
        failure = compare(smaller, target)
        if failure is None or (failure.target, failure.kind) != (failures[0].target, failures[0].kind):
            return False
        failures.append(failure)
        return True

    # In the debugger, any kernel that shrinking has broken would fail too.
    case = case if failures[0].target == DEBUGGER else shrink(case, still_fails, seconds_to_shrink)
    last = failures[-1]
    return (
        f"Seed {seed} {last.kind} on {last.target}, with {case.threads} threads: {last.detail}\n{case.source}"
    )
