"""Events that differ between the agents of a block.

Each source element has a mask of the agents in which it fired. A block also keeps one list
of the elements that fired in any of its agents, and code that handles events visits only
those, storing under the mask.
"""

from dataclasses import dataclass

from .expressions import BOOL, I32, I64, Array, Expr, Role, any_lane, binary, cast, counter, zeros
from .program import Loop, Statement, assign, loop

EVENT, SLOT = "e", "s"


@dataclass(frozen=True)
class EventRing:
    """The events of `size` elements over the last `slots` ticks."""

    size: int
    slots: int
    mask: Array
    members: Array
    count: Array

    @classmethod
    def empty(cls, name: str, size: int, slots: int = 1) -> "EventRing":
        return cls(
            size,
            slots,
            zeros(name, slots * size, BOOL, Role.STATE),
            zeros("members", slots * size, I32, Role.CONTROL),
            zeros("count", slots, I64, Role.CONTROL),
        )

    def member(self, slot: Expr | int = 0) -> Expr:
        """Return the element that a loop from `each` has reached."""
        return cast(self.members[counter(EVENT) + slot * self.size], I64)

    def fired(self, slot: Expr | int = 0) -> Expr:
        return self.mask[self.member(slot) + slot * self.size]

    def each(self, *body: Statement, slot: Expr | int = 0) -> Loop:
        return loop(EVENT, self.count[slot], *body)

    def collect(self, slot: Expr | int = 0) -> list[Statement]:
        """List the elements whose mask is set. Every element is written; a hit keeps it."""
        element, count = counter(EVENT), self.count[slot]
        hit = cast(any_lane(self.mask[element + slot * self.size]), I64)
        append = assign(
            (self.members[count + slot * self.size], cast(element, I32)), (count, count + hit)
        )
        return [assign((count, 0)), loop(EVENT, self.size, append)]

    def rebuild(self) -> Statement:
        """Make the lists agree with the masks of newly loaded agents."""
        return loop(SLOT, self.slots, *self.collect(counter(SLOT)))

    def slot(self, step: Expr, age: Expr | int = 0) -> Expr:
        """Return where the events from `age` steps before `step` are kept."""
        return binary("rem", step + self.slots - age, self.slots)

    def push(self, source: "EventRing", slot: Expr) -> list[Statement]:
        """Replace the oldest events by `source`'s."""
        base = slot * self.size
        keep = assign(
            (self.members[counter(EVENT) + base], cast(source.member(), I32)),
            (self.mask[source.member() + base], source.fired()),
        )
        return [
            self.each(assign((self.fired(slot), False)), slot=slot),
            source.each(keep),
            assign((self.count[slot], source.count[0])),
        ]
