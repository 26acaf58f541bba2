"""Disjoint sets for kernels: each member names its parent, and a set's root names itself."""

from eyespot._native.jit import Out, i32, inline
from eyespot._native.simd import item, put


@inline
def find_root(parents: Out[i32], member: int) -> int:
    """The root of a member's set. The path to it is halved on the way."""
    while item(parents, member) != member:
        put(parents, member, item(parents, item(parents, member)))
        member = item(parents, member)
    return member
