"""Works out how to reach a bucket, from Hadoop's `fs.s3a.*` keys and the `AWS_*` variables."""

import os
import re
import urllib.parse
from collections.abc import Mapping
from typing import NamedTuple

from fastdoopy.config.values import as_truth
from fastdoopy.errors import UsageError
from fastdoopy.storage import hadoop_conf

_ENCRYPTIONS = {"AES256": "AES256", "SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"}
_OLD_NAMES = {
    "server-side-encryption-algorithm": "encryption.algorithm",
    "server-side-encryption.key": "encryption.key",
}
_VARIABLE = re.compile(r"\$\{env\.(\w+)(?::?-([^}]*))?\}")


class BucketSettings(NamedTuple):
    """These are the settings of one bucket. What is None is left to botocore."""

    bucket: str
    endpoint: str | None
    region: str | None
    has_path_style: bool
    proxy: str | None
    credentials: tuple[str, str, str | None] | None
    """These are an access key, its secret and a session's token."""
    is_anonymous: bool
    requester_pays: bool
    new_objects: Mapping[str, str]
    """Every request that makes an object has these parameters."""


def settings_of(root: str) -> BucketSettings:
    """Return the settings for a scheme and a bucket. Only `s3a://` heeds Hadoop's site files.

    Raises:
        UsageError: A key is wrong, or it asks for a protection that we cannot give.
    """
    scheme, _, bucket = root.partition("://")
    conf = hadoop_conf.job_keys()
    keys = _keys_of(bucket, hadoop_conf.load(conf) if scheme == "s3a" else conf)
    variables = os.environ
    endpoint = (
        keys.get("endpoint")
        or variables.get("AWS_ENDPOINT_URL_S3")
        or variables.get("AWS_ENDPOINT_URL")
    )
    if endpoint and "://" not in endpoint:
        protocol = "https" if _is_on(keys, "connection.ssl.enabled", usually=True) else "http"
        endpoint = f"{protocol}://{endpoint}"
    providers = keys.get("aws.credentials.provider", "").split(",")
    return BucketSettings(
        bucket=bucket,
        endpoint=endpoint or None,
        region=keys.get("endpoint.region") or variables.get("AWS_REGION") or None,
        has_path_style=_is_on(keys, "path.style.access"),
        proxy=_proxy(keys),
        credentials=_credentials(keys),
        is_anonymous=providers[0].strip().endswith("AnonymousAWSCredentialsProvider"),
        requester_pays=_is_on(keys, "requester.pays.enabled"),
        new_objects=_new_objects(keys),
    )


def _keys_of(bucket: str, conf: Mapping[str, str]) -> dict[str, str]:
    """Return the keys without their prefix. Those of the bucket override those of all buckets."""
    keys: dict[str, str] = {}
    for prefix in (hadoop_conf.S3_PREFIX, f"{hadoop_conf.S3_PREFIX}bucket.{bucket}."):
        found = {
            key.removeprefix(prefix): _VARIABLE.sub(_value_of_variable, value).strip()
            for key, value in conf.items()
            if key.startswith(prefix)
        }
        keys |= {new: found[old] for old, new in _OLD_NAMES.items() if old in found} | found
    return keys


def _value_of_variable(match: re.Match[str]) -> str:
    return os.environ.get(match[1]) or match[2] or ""


def _is_on(keys: Mapping[str, str], name: str, usually: bool = False) -> bool:
    try:
        return as_truth(keys[name]) if keys.get(name) else usually
    except ValueError as error:
        raise UsageError(f"fs.s3a.{name}: {error}") from None


def _credentials(keys: Mapping[str, str]) -> tuple[str, str, str | None] | None:
    if "AssumedRole" in keys.get("aws.credentials.provider", ""):
        raise UsageError(
            "fs.s3a.aws.credentials.provider: to assume a role, use s3:// and an AWS_PROFILE"
        )
    access, secret = keys.get("access.key"), keys.get("secret.key")
    if access and secret:
        return access, secret, keys.get("session.token") or None
    if access or secret:
        raise UsageError("fs.s3a.access.key and fs.s3a.secret.key must be set together")
    return None


def _proxy(keys: Mapping[str, str]) -> str | None:
    if not (address := keys.get("proxy.host")):
        return None
    if port := keys.get("proxy.port"):
        address = f"{address}:{port}"
    if user := keys.get("proxy.username"):
        words = user, keys.get("proxy.password", "")
        address = ":".join(urllib.parse.quote(word, safe="") for word in words) + f"@{address}"
    return f"{'https' if _is_on(keys, 'proxy.ssl.enabled') else 'http'}://{address}"


def _new_objects(keys: Mapping[str, str]) -> dict[str, str]:
    parameters = {}
    if algorithm := keys.get("encryption.algorithm"):
        if algorithm not in _ENCRYPTIONS:
            known = ", ".join(_ENCRYPTIONS)
            raise UsageError(f"fs.s3a.encryption.algorithm: {algorithm} is not one of {known}")
        parameters["ServerSideEncryption"] = _ENCRYPTIONS[algorithm]
        if algorithm.endswith("KMS") and keys.get("encryption.key"):
            parameters["SSEKMSKeyId"] = keys["encryption.key"]
    if acl := keys.get("acl.default"):  # Hadoop writes bucket-owner-read as BucketOwnerRead
        parameters["ACL"] = re.sub("(?<=[a-z])(?=[A-Z])", "-", acl).lower()
    return parameters
