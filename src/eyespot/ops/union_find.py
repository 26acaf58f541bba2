"""Disjoint sets for kernels: each member names its parent, and a set's root names itself."""

from eyespot._native.jit import Out, i32, inline


@inline
def find_root(parents: Out[i32], member: int) -> int:
    """The root of a member's set. The path to it is halved on the way."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member
