"""What the user chooses about a binning."""

from dataclasses import dataclass

from fastdoopy.config.values import check_choice, check_range

LAYOUTS = ("fruchterman-reingold", "kamada-kawai", "circular")
MOST_BINS = 256


@dataclass(frozen=True)
class Parameters:
    """The choices that `bin` describes. One that is out of range raises UsageError."""

    clusters: int | None
    qmer: int
    lmer: int
    layout: str
    seed: int

    def __post_init__(self) -> None:
        if self.clusters is not None:
            check_range("clusters", self.clusters, 1, MOST_BINS)
        check_range("qmer", self.qmer, 12, 32)
        check_range("lmer", self.lmer, 2, 5)
        check_choice("the layout", self.layout, LAYOUTS)
        check_range("the seed", self.seed, 0, 2**32 - 1)
