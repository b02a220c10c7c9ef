"""Reads the little of Hadoop's configuration that we need to know ourselves."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from fastdoopy.errors import StorageError
from fastdoopy.storage.local import STANDARD_STREAM
from fastdoopy.storage.systems import as_text, forget_clients, root

KEY_SERVER = "hadoop.security.key.provider.path"
S3_PREFIX = "fs.s3a."
_SITE_FILES = ("core-site.xml", "hdfs-site.xml", "mapred-site.xml")
# These say where clusters are and how to talk to them. None of them holds a secret.
_CLIENT_KEYS = (
    "dfs.client.failover.",
    "dfs.data.transfer.protection",
    "dfs.ha.namenodes.",
    "dfs.namenode.fs-limits.max-blocks-per-file",
    "dfs.namenode.rpc-address",
    "dfs.nameservices",
    "fs.defaultFS",
    "fs.viewfs.mounttable.",
    "hadoop.security.authentication",
    KEY_SERVER,
)
_S3_CLIENT_KEY = re.compile(
    r"fs\.s3a\.(bucket\..+\.)?(endpoint(\.region)?|path\.style\.access|connection\.ssl\.enabled"
    r"|aws\.credentials\.provider|requester\.pays\.enabled|acl\.default|.*encryption.algorithm)"
)

_job_keys: dict[str, str] = {}
_submitters_keys: dict[str, str] | None = None
_reached: dict[str | None, set[str]] = {}  # the URLs of clusters, by folder of configuration


def program() -> str | None:
    """Return the path of the `hadoop` command, if there is one."""
    import shutil

    home = os.environ.get("HADOOP_HOME")
    in_home = shutil.which(os.path.join(home, "bin", "hadoop")) if home else None
    return shutil.which("hadoop") or in_home


def folder() -> str | None:
    """Return the folder in which the `hadoop` command would find its configuration, if any."""
    if chosen := os.environ.get("HADOOP_CONF_DIR"):
        return chosen
    home = os.environ.get("HADOOP_HOME")
    if not home and (found := program()):
        home = os.path.dirname(os.path.dirname(os.path.realpath(found)))
    candidates = (os.path.join(home, "etc", "hadoop"), "/etc/hadoop/conf") if home else ()
    return next(filter(os.path.isdir, candidates), None)


def keys_for_tasks() -> dict[str, str]:
    """Return the keys with which a task can reach every cluster that the submitter can."""
    conf = load({})
    has_secret_key = "SSE-C" in conf.values()  # otherwise an encryption key is only a name
    return {
        key: value
        for key, value in conf.items()
        if key.startswith(_CLIENT_KEYS)
        or _S3_CLIENT_KEY.fullmatch(key)
        or (key.startswith(S3_PREFIX) and key.endswith("encryption.key") and not has_secret_key)
    }


def s3_keys_in(conf: Mapping[str, str]) -> dict[str, str]:
    """Return the `fs.s3a.*` keys among some keys for Hadoop and Spark, as Hadoop names them."""
    keys = {key.removeprefix("spark.hadoop."): str(value) for key, value in conf.items()}
    return {key: value for key, value in keys.items() if key.startswith(S3_PREFIX)}


@contextmanager
def using_s3_keys(conf: Mapping[str, str]) -> Iterator[None]:
    """Reach S3 with some of Hadoop's keys during a `with` block, as a job file does.

    They hold for every thread of this process, and for the tasks of its jobs.

    >>> with fastdoopy.using_s3_keys({"fs.s3a.endpoint": "https://s3.example.org"}):
    ...     counts = fastdoopy.count("s3://runs/reads.uc")

    Args:
        conf: Only its `fs.s3a.*` keys count. One that is wrong raises UsageError on its first use.
    """
    before = job_keys()
    use_job_keys(conf)
    try:
        yield
    finally:
        use_job_keys(before)


def use_job_keys(conf: Mapping[str, str]) -> None:
    """Reach S3 with the `fs.s3a.*` keys of a job file from now on, in place of any earlier ones."""
    global _job_keys
    if (keys := s3_keys_in(conf)) != _job_keys:
        _job_keys = keys
        forget_clients()


def job_keys() -> dict[str, str]:
    """Return the keys that `use_job_keys` has kept."""
    return dict(_job_keys)


def enter_task(keys: Mapping[str, str]) -> None:
    """Make this process a task, which uses the submitter's `keys` where its node has none."""
    global _submitters_keys
    _submitters_keys = dict(keys)


def is_in_task() -> bool:
    """Tell whether this process runs tasks for a submitter."""
    return _submitters_keys is not None


def submitters_keys() -> dict[str, str]:
    """Return the keys that this process was given as a task, if it is one."""
    return dict(_submitters_keys or {})


def note_reached(url: str) -> None:
    """Remember that this process has used a cluster, which its tasks may then need too."""
    _reached.setdefault(folder(), set()).add(url)


def needing_tokens(conf: Mapping[str, str], key: str) -> dict[str, str]:
    """Return `key` with the clusters for which a job needs tokens, if there is Kerberos.

    Hadoop and Spark ask only for those of the default file system and of the ones in such a key.
    """
    if not has_kerberos(conf):
        return {}
    given = filter(None, conf.get(key, "").split(","))
    return {key: ",".join(sorted({*given, *_reached.get(folder(), ())}))}


def has_kerberos(conf: Mapping[str, str]) -> bool:
    """Tell whether the cluster's clients must prove who they are."""
    return conf.get("hadoop.security.authentication", "").lower() == "kerberos"


def user(conf: Mapping[str, str]) -> str:
    """Return the name by which Hadoop knows the user. With Kerberos, the ticket decides it."""
    holder = _ticket_holder() if has_kerberos(conf) and not is_in_task() else None
    return holder or os.environ.get("HADOOP_USER_NAME") or _login_name()


def _login_name() -> str:
    """Return the name of this process's user or, as in some containers, the number for one."""
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def _ticket_holder() -> str | None:
    """Return the first part of the principal, as Hadoop's default rule does."""
    import subprocess

    try:
        listed = subprocess.run(["klist"], capture_output=True, env=os.environ | {"LC_ALL": "C"})
    except OSError:
        return None
    found = re.search(r"rincipal: ([^/@\s]+)", listed.stdout.decode(errors="replace"))
    return found[1] if found else None


def load(overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the keys of the site files and of `overrides`, with their variables filled in."""
    keys = submitters_keys()
    if (found := folder()) is not None:
        for path in filter(os.path.exists, (os.path.join(found, name) for name in _SITE_FILES)):
            keys |= _read_site(path)
    keys |= {key: str(value) for key, value in overrides.items()}
    return {
        key: re.sub(r"\$\{([^}]+)\}", lambda match: keys.get(match[1], match[0]), value)
        for key, value in keys.items()
    }


def _read_site(path: str) -> dict[str, str]:
    from xml.etree import ElementTree

    try:
        properties = ElementTree.parse(path).iter("property")
    except ElementTree.ParseError as error:
        raise StorageError(f"{path}: {error}") from None
    return {
        each.findtext("name", "").strip(): each.findtext("value", "").strip() for each in properties
    }


def default_root(conf: Mapping[str, str]) -> str:
    """Return the root of the default file system, or "" if that is the local one."""
    return root(as_text(conf.get("fs.defaultFS") or conf.get("fs.default.name", "")))


def on_default(path: str, conf: Mapping[str, str]) -> str:
    """Return what a path means to Hadoop, where a relative one starts from the user's home."""
    default = default_root(conf)
    if not default or root(path) or path == STANDARD_STREAM or path.startswith("file:"):
        return path
    if not path.startswith("/"):
        path = f"{conf.get('dfs.user.home.dir.prefix', '/user')}/{user(conf)}/{path}"
    is_written_as_folder = path.endswith("/") and path != "/"
    return default + os.path.normpath(path) + ("/" if is_written_as_folder else "")
