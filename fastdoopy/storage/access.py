"""Chooses an output's permissions, such that nobody can read it who cannot read its inputs."""

from typing import NamedTuple

_OWNER = 0o700


class Access(NamedTuple):
    """Access is permission bits, and the group that the middle three of them are meant for."""

    mode: int = 0o666
    group: int | str | None = None

    def mode_in(self, group: int | str | None) -> int:
        """Return the bits that let nobody more in when the file belongs to `group`."""
        if group is not None and group == self.group:
            return self.mode
        common = (self.mode >> 3) & self.mode & 0o7
        return (self.mode & _OWNER) | (common << 3) | common

    @property
    def depends_on_group(self) -> bool:
        """The bits would have to change if the file belonged to another group."""
        return self.mode_in(None) != self.mode

    def within(self, other: "Access") -> "Access":
        """Return the access that both allow. The owner can always read and write."""
        group = self.group if self.depends_on_group else other.group
        return Access((self.mode_in(group) & other.mode_in(group)) | 0o600, group)

    def for_folder(self) -> "Access":
        """Return the access to a folder that may be entered by whoever may read."""
        return Access(self.mode | ((self.mode & 0o444) >> 2), self.group)
