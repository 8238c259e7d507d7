"""What a statement or an expression may use where it stands."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    is_const: bool = False
    # The same in every thread of a group.
    is_uniform: bool = False


@dataclass(frozen=True)
class Helper:
    name: str
    result: str
    # Each is a type, and whether it is `inout`.
    parameters: tuple[tuple[str, bool], ...]


@dataclass(frozen=True)
class Scope:
    variables: list[Variable] = field(default_factory=list)
    helpers: tuple[Helper, ...] = ()
    # A helper has no buffers.
    buffers: tuple = ()
    # The type that `return` takes here, if it may stand here.
    result: str | None = None
    jumps: tuple[str, ...] = ()
    # The loop that those leave may hold barriers, so all threads jump or none does.
    jumps_together: bool = False
    # Every thread of the group gets here.
    is_converged: bool = False
    loops: int = 0

    def inner(self, *declared, **changes):
        return replace(self, variables=[*self.variables, *declared], **changes)

    def uniform(self):
        """For an expression that is the same in every thread of a group."""
        return Scope([variable for variable in self.variables if variable.is_uniform])
