"""What a data set says about its classes."""

from dataclasses import dataclass, replace

from idg_lightning.classes.names import find_name, may_mean_absence

BALANCED_SHARE = 0.45
"""From this share on, a class is not rare, and the names say more than a few posts do."""


@dataclass(frozen=True)
class DataClasses:
    names: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()
    stated_order: bool = True
    """Whether somebody chose the order of `names`. If not, it says nothing."""
    positive: str | None = None
    flags: tuple[str, ...] = ()
    """Columns of 0 and 1, each of which may label one class, as in Jigsaw's files."""
    shares: tuple[str, ...] = ()
    """Columns of numbers between 0 and 1."""

    def with_positive(self, name: str | None) -> DataClasses:
        """`name` is one of these classes, in any letter case, or else one of the model's."""
        if name is None:
            return self
        index = find_name(name, self.names)
        return replace(self, positive=name if index is None else self.names[index])

    def order_for_new_head(self) -> tuple[str, ...]:
        """Of two classes the positive one goes second, so that the saved model states it. By default, the rarer."""
        if len(self.names) != 2:
            return self.names
        positive = self.positive or (self.names[1] if self.stated_order else self._rarer())
        return self.names if positive == self.names[1] else self.names[::-1]

    def _rarer(self) -> str:
        first, second = self.names
        balanced = min(self.counts) >= BALANCED_SHARE * sum(self.counts)
        if balanced and may_mean_absence(first) != may_mean_absence(second):
            return first if may_mean_absence(second) else second
        return first if self.counts[0] < self.counts[1] else second
