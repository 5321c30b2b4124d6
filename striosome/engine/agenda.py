"""The elements that are due for an update: one bit for each, which a block's agents share."""

from collections.abc import Callable, Sequence

import numpy as np

from .expressions import I32, I64, Array, Expr, Role, cast, compare, counter, literal, ones, zeros
from .indexing import Indices
from .program import Assign, Statement, assign, loop

SHIFT, WORD = 6, 64  # a word has 2⁶ bits
FEW_WORDS = 256  # up to this many, searching them all costs less than keeping a summary


def word_and_bit(position: Expr) -> tuple[Expr, Expr]:
    """Return the word that holds the bit at `position`, and a word with that bit alone."""
    return position >> SHIFT, literal(1, I64) << (position & (WORD - 1))


class Agenda:
    """Bits for loops of the given `sizes`. Those of loop n start at the position `first[n]`.

    A long agenda has a summary, with a bit for each word that is not empty.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self.summarised = sum(sizes) > FEW_WORDS * WORD
        unit = WORD * WORD if self.summarised else WORD
        self.sizes = sizes
        self.first = [0, *np.cumsum([-(-size // unit) * unit for size in sizes]).tolist()]
        self.due = zeros("due", self.first[-1] // WORD, I64, Role.CONTROL)
        self.summary = zeros("summary", self.first[-1] // unit, I64, Role.CONTROL)

    def mark(self, word: Expr, bits: Expr) -> Assign:
        """Make `bits` of one word due."""
        stores = [(self.due[word], self.due[word] | bits)]
        if self.summarised:
            summary = self.summary[word >> SHIFT]
            filled = cast(compare("ne", bits, 0), I64)
            stores.append((summary, summary | filled << (word & (WORD - 1))))
        return assign(*stores)

    def mark_everything(self) -> Statement:
        positions = np.concatenate(
            [first + np.arange(size) for first, size in zip(self.first, self.sizes, strict=False)]
        )
        return Audiences(np.zeros_like(positions), positions, 1).each(literal(0, I64), self.mark)

    def each_due(self, number: int, body: Callable[[Expr], Sequence[Statement]]) -> Statement:
        """Run `body(position)` for the due elements of a loop, in order, and strike them off."""
        first, last = (position // WORD for position in self.first[number : number + 2])

        def elements_of(word: Expr) -> list[Statement]:
            return _take_bits(self.due, word, "bit", body)

        if not self.summarised:
            return loop("word", last, *elements_of(counter("word")), start=first)
        words = _take_bits(self.summary, counter("page"), "word", elements_of)
        return loop("page", last // WORD, *words, start=first // WORD)


def _take_bits(
    words: Array, word: Expr, name: str, body: Callable[[Expr], Sequence[Statement]]
) -> list[Statement]:
    """Empty one word, and run `body` with the position of each bit that it had."""
    left, count, position = (
        zeros(variable, 1, I64, Role.CONTROL)[0] for variable in ("bits left", "count", "position")
    )
    below_lowest = (left ^ -1) & (left - 1)
    take = assign((position, word * WORD + ones(below_lowest)), (left, left & (left - 1)))
    return [
        assign((left, words[word]), (count, ones(words[word])), (words[word], 0)),
        loop(name, count, take, *body(position)),
    ]


class Audiences:
    """For each of `count` keys, a set of an agenda's positions: `positions[keys == key]`."""

    def __init__(self, keys: Indices, positions: Indices, count: int) -> None:
        span = int(positions.max(initial=0)) // WORD + 1
        pairs, entry = np.unique(keys.astype(I64) * span + positions // WORD, return_inverse=True)
        bits = np.zeros(len(pairs), I64)
        np.bitwise_or.at(bits, entry, np.int64(1) << positions % WORD)
        bounds = np.searchsorted(pairs // span, np.arange(count + 1))
        self.bounds = Array("bounds", bounds.astype(I32), Role.TABLE)
        self.words = Array("words", (pairs % span).astype(I32), Role.TABLE)
        self.bits = Array("bits", bits, Role.TABLE)

    def each(self, key: Expr, body: Callable[[Expr, Expr], Statement]) -> Statement:
        """Run `body(word, bits)` for each word in which the set of `key` has bits."""
        entry = counter("entry")
        start, stop = cast(self.bounds[key], I64), cast(self.bounds[key + 1], I64)
        marking = body(cast(self.words[entry], I64), self.bits[entry])
        return loop("entry", stop, marking, start=start)


class Directory:
    """Finds the positions whose constant label has a given value.

    Constants can be set between runs, so the kernel sorts them itself, in `setup`. Values that
    agree in their low bits share a bucket, which costs a needless update and no more.
    """

    def __init__(self, first: int, size: int, label_of: Callable[[Expr], Expr]) -> None:
        self.buckets = 2 << size.bit_length()
        self.bounds = bounds = zeros("bounds", self.buckets + 1, I32, Role.CONTROL)
        self.positions = zeros("positions", size, I32, Role.CONTROL)
        n = counter("entry")
        bound = bounds[self.bucket(label_of(n))]
        place = assign((self.positions[bound - 1], cast(n + first, I32)), (bound, bound - 1))
        self.setup = [
            loop("entry", self.buckets + 1, assign((bounds[n], 0))),
            loop("entry", size, assign((bound, bound + 1))),
            loop("entry", self.buckets, assign((bounds[n + 1], bounds[n + 1] + bounds[n]))),
            loop("entry", size, place),  # fills each bucket from its end
        ]

    def bucket(self, value: Expr) -> Expr:
        return cast(value, I64) & (self.buckets - 1)

    def each(self, value: Expr, body: Callable[[Expr, Expr], Statement]) -> Statement:
        """Run `body(word, bit)` for each position that is labelled `value`."""
        bucket = self.bucket(value)
        start, stop = cast(self.bounds[bucket], I64), cast(self.bounds[bucket + 1], I64)
        position = cast(self.positions[counter("entry")], I64)
        return loop("entry", stop, body(*word_and_bit(position)), start=start)
