"""Defines what the user chooses about a binning."""

from dataclasses import dataclass

LAYOUTS = ("fruchterman-reingold", "kamada-kawai", "circular")
ALL_LAYOUTS = "all"
MOST_BINS = 256


@dataclass(frozen=True)
class Parameters:
    """These are the choices that `bin` describes."""

    clusters: int | None
    qmer: int
    lmer: int
    layout: str
    seed: int

    @property
    def layouts(self) -> tuple[str, ...]:
        """The report draws each part of the graph in these ways."""
        return LAYOUTS if self.layout == ALL_LAYOUTS else (self.layout,)
