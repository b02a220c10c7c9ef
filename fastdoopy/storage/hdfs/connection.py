"""Keeps hdfs-native connected to a cluster, through restarts and failovers of its NameNodes."""

import os
import socket
import time
import urllib.parse
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import hdfs_native

from fastdoopy.errors import StorageError
from fastdoopy.storage import hadoop_conf
from fastdoopy.storage.hdfs import retrying
from fastdoopy.storage.remote import cause_of
from fastdoopy.storage.retries import SHORT_WAIT, Retries

T = TypeVar("T")

CONTACT_TIMEOUT = 18  # seconds, until an address that has never answered counts as wrong
ANSWER_TIMEOUT = 90  # seconds; hdfs-native itself gives up on a DataNode after 60
DEFAULT_PORT = 8020
_NAMENODES = "dfs.ha.namenodes."
_CONNECTION_LIFE = 3.1  # seconds for which hdfs-native reuses a connection to a DataNode
# It tries for a second or two, and we go on from there, as we know which calls can be repeated.
_OUR_KEYS = {
    "dfs.client.failover.max.attempts": "4",
    "dfs.client.failover.sleep.max.millis": "250",
}

_forks: list[float] = []
os.register_at_fork(after_in_child=lambda: _forks.append(time.monotonic()))


class Connection:
    """A connection makes calls to the cluster at `url`. Any number of threads may use it."""

    def __init__(self, url: str, conf: Mapping[str, str]) -> None:
        if _forks:  # even a new client would take up the parent's connections, and hang on them
            time.sleep(max(0, _forks[-1] + _CONNECTION_LIFE - time.monotonic()))
        self.url, self._keys = url, _client_keys(conf)
        self._client = self._new_client()
        self._make_contact()

    def call(self, action: Callable[[hdfs_native.Client], T]) -> T:
        """Do something that can safely be done twice, waiting through any outage."""
        return retrying.through_outages(self.url, lambda: self.attempt(action))

    def attempt(self, action: Callable[[hdfs_native.Client], T], timeout: float = 0) -> T:
        """Do something once. If no answer comes, later calls begin with the next NameNode."""
        client = self._client
        usual = SHORT_WAIT if retrying.is_clearing_up() else ANSWER_TIMEOUT
        try:
            return retrying.within(timeout or usual, lambda: action(client))
        except TimeoutError:
            if client is self._client:
                self._turn_to_next_namenode()
            raise

    def _new_client(self) -> hdfs_native.Client:
        return hdfs_native.Client(address(self.url, self._keys), self._keys, hadoop_conf.folder())

    def _turn_to_next_namenode(self) -> None:
        """Replace the client, which would wait for ever on a NameNode that hangs.

        The new one has another name, so a call that wakes up holds no lease on what it writes.
        """
        for key in self._keys:
            if key.startswith(_NAMENODES):
                first, *others = self._keys[key].split(",")
                self._keys[key] = ",".join([*others, first])
        self._client = self._new_client()

    def _make_contact(self) -> None:
        """Wait only briefly for an address that may be wrong. A task's has already answered."""
        lists = [value for key, value in self._keys.items() if key.startswith(_NAMENODES)]
        namenodes = max((len(each.split(",")) for each in lists), default=1)
        deadline, retries = time.monotonic() + CONTACT_TIMEOUT, Retries(self.url)
        while True:
            try:
                with suppress(FileNotFoundError):  # the root of ViewFS is on no NameNode
                    self.attempt(
                        lambda client: client.get_file_info("/"), CONTACT_TIMEOUT / namenodes
                    )
                return
            except (OSError, RuntimeError) as error:
                is_right = hadoop_conf.is_in_task() or retrying.is_not_serving_yet(error)
                may_be_right = time.monotonic() < deadline and "lookup address" not in str(error)
                if not (retrying.is_outage(error) and (is_right or may_be_right)):
                    raise StorageError(f"{self.url}: {_explain(error)}") from None
                retries.wait(error, retrying.LONG_WAIT if is_right else SHORT_WAIT)


def _client_keys(conf: Mapping[str, str]) -> dict[str, str]:
    """Return the configuration, put so that hdfs-native reads it as Java does."""
    # It takes an empty value for a setting. Only the key server's is meant as one.
    keys = {key: value for key, value in conf.items() if value or key == hadoop_conf.KEY_SERVER}
    for key, value in keys.items():
        if key.startswith("fs.viewfs.mounttable.") and value.startswith("hdfs://"):
            keys[key] = address(value, conf)
        elif key.startswith(_NAMENODES):
            keys[key] = "".join(value.split())
    authentication = "kerberos" if hadoop_conf.has_kerberos(conf) else "simple"
    return keys | _OUR_KEYS | {"hadoop.security.authentication": authentication}


def address(url: str, conf: Mapping[str, str]) -> str:
    """Return a NameNode's URL as hdfs-native needs it, where Java would need less."""
    parts = urllib.parse.urlsplit(url)
    if parts.scheme != "hdfs" or _NAMENODES + parts.netloc in conf:
        return url
    # A nameservice with one NameNode has its address here.
    netloc = conf.get(f"dfs.namenode.rpc-address.{parts.netloc}", parts.netloc)
    named = urllib.parse.urlsplit(f"//{netloc}")
    host = named.hostname or ""
    # Hadoop files a token under the IP address, and hdfs-native looks under the one that it calls.
    has_tokens = "HADOOP_TOKEN_FILE_LOCATION" in os.environ
    if has_tokens and conf.get("hadoop.security.token.service.use_ip", "true") == "true":
        with suppress(OSError):
            host = socket.gethostbyname(host)
    host = f"[{host}]" if ":" in host else host
    return f"hdfs://{host}:{named.port or DEFAULT_PORT}{parts.path}"


def _explain(error: Exception) -> str:
    """Word the failure of the first call."""
    if "GSSAPIError" not in str(error):
        return f"cannot reach the NameNode: {cause_of(error)}"
    if hadoop_conf.is_in_task():
        return f"the task has no token for this cluster, and no ticket: {cause_of(error)}"
    return f"the cluster needs a Kerberos ticket; run kinit: {cause_of(error)}"
