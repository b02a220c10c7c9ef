"""Defines what the user chooses about a binning."""

from dataclasses import dataclass

LAYOUTS = ("fruchterman-reingold", "kamada-kawai", "circular")
MOST_BINS = 256


@dataclass(frozen=True)
class Parameters:
    """These are the choices that `bin` describes."""

    clusters: int | None
    qmer: int
    lmer: int
    layout: str
    seed: int
