"""Holds what the administrator chose on the command line.

Every path, URI and limit of the server is here, and none can be changed through the site.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, quote, urlsplit

from django.conf import settings

import fastdoopy
from fastdoopy import storage
from fastdoopy.commands import load_command
from fastdoopy.config.declarations import read_value
from fastdoopy.errors import UsageError
from fastdoopy.runtime.limits import usable_cores, usable_memory

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Address:
    """An address says where the server listens, and what users open."""

    host: str
    port: int
    url: SplitResult | None
    proxy: str | None
    """Headers that name the client and its scheme are believed only from this address."""

    @classmethod
    def of(cls, host: str, port: int, url: str | None, proxy: str | None) -> "Address":
        """Check what was typed. Raises UsageError."""
        if url is None and host not in LOOPBACK_NAMES:
            raise UsageError(f"--host {host} needs --url, the address that users open")
        try:
            parts = None if url is None else urlsplit(url)
        except ValueError as error:
            raise UsageError(f"--url: {error}") from None
        if parts and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise UsageError(f"--url: write it like https://lab.example/, not {url!r}")
        if parts and parts.scheme == "https":
            return cls(host, port, parts, proxy or "127.0.0.1")
        if proxy:
            raise UsageError("--proxy needs a --url that starts with https://")
        return cls(host, port, parts, None)

    @property
    def has_tls(self) -> bool:
        """Users come through a proxy that encrypts."""
        return self.proxy is not None

    @property
    def origin(self) -> str | None:
        """This is the URL without its path, if one was given."""
        return f"{self.url.scheme}://{self.url.netloc}" if self.url else None

    @property
    def prefix(self) -> str:
        """Every path of the site starts with this, which is empty or like "/fastdoopy"."""
        return self.url.path.rstrip("/") if self.url else ""


@dataclass(frozen=True)
class Limits:
    """Limits keep jobs from exhausting the server. All but `jobs` are for each job."""

    jobs: int
    threads: int
    memory: int
    hours: int

    @classmethod
    def of(cls, jobs: int, threads: int | None, memory: int | None, hours: int) -> "Limits":
        """Fill in those that were not given from the size of the machine."""
        share = usable_memory() * 3 // 4 // jobs
        return cls(jobs, threads or usable_cores(), memory or share, hours)


@dataclass(frozen=True)
class Deployment:
    """A deployment is the options of `serve`, checked, and with absolute paths."""

    data: Path
    address: Address
    limits: Limits
    offered: tuple[Path, ...]
    archives: str | None
    engines: tuple[str, ...]
    job_conf: str | None
    mappers: tuple[str, ...]
    """These are the names of those that are installed."""

    @classmethod
    def of(
        cls,
        data: str | None,
        address: Address,
        limits: Limits,
        offered: Sequence[str],
        archives: str | None,
        engines: Sequence[str],
        job_conf: str | None,
    ) -> "Deployment":
        """Check what was typed. Raises UsageError."""
        if data and storage.root(storage.as_text(data)):
            raise UsageError(f"{data}: the data folder must be local; --archives may be a URI")
        folder = Path(storage.as_text(data or _default_folder())).resolve()
        archives = archives and storage.absolute(storage.as_text(archives))
        private = [folder]
        if archives and not storage.root(archives):
            private.append(Path(archives).resolve())
        return cls(
            folder,
            address,
            limits,
            tuple(_offered_folder(each, private) for each in offered),
            archives,
            _engines(engines, folder),
            job_conf and os.path.abspath(job_conf),
            tuple(
                fastdoopy.list_mappers(
                    fastdoopy.load_settings(job_conf).mappers if job_conf else ()
                )
            ),
        )


def current() -> Deployment:
    """Return the deployment of the running server."""
    deployment: Deployment = settings.DEPLOYMENT
    return deployment


def _default_folder() -> Path:
    home = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return Path(home, "fastdoopy", "dashboard")


def _engines(typed: Sequence[str], data: Path) -> tuple[str, ...]:
    _, option = load_command("count").options["engine"]
    engines = tuple(dict.fromkeys(read_value(option, each, "--engines") for each in typed))
    if "hadoop" in engines and quote(str(data)) != str(data):  # it takes a job's files as URIs
        raise UsageError(f"{data}: Hadoop needs a --data path without blanks or special characters")
    return engines


def _offered_folder(typed: str, private: Sequence[Path]) -> Path:
    folder = Path(storage.as_text(typed)).resolve()
    if not folder.is_dir():
        raise UsageError(f"--offer: {typed} is not a folder of this machine")
    for other in private:
        if folder.is_relative_to(other) or other.is_relative_to(folder):
            raise UsageError(f"--offer: {typed} would show every user what {other} holds")
    return folder
