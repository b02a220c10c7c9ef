"""Makes requests to one bucket, and repeats those whose failure will pass."""

import random
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import botocore.session
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.httpsession import URLLib3SSLError

from fastdoopy.errors import StorageError
from fastdoopy.runtime.progress import ACTIVITY
from fastdoopy.storage.retries import SHORT_WAIT, SILENT_WAIT, Retries
from fastdoopy.storage.s3.settings import BucketSettings

Answer = dict[str, Any]

# Seconds. The long wait is shorter than the time after which a silent task counts as hung.
LONG_WAIT = 5 * 60
CONNECT_TIMEOUT, ANSWER_TIMEOUT = 10, 60
REQUESTS_AT_ONCE = 32
NOT_FOUND, TAKEN, BAD_RANGE, NOT_IMPLEMENTED = 404, 412, 416, 501
_JITTER = 0.1  # seconds, so that tasks that were turned away together do not return together
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_PASSING_CODES = {"BadDigest", "ConditionalRequestConflict", "IncompleteBody", "RequestTimeout"}
_BROKEN_CONNECTION = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    URLLib3SSLError,  # which botocore lets through while an answer is read
)


class RefusalError(Exception):
    """A refusal is an answer that the caller has said it can deal with."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


class Bucket:
    """A bucket takes requests from any number of threads."""

    def __init__(self, settings: BucketSettings) -> None:
        self.name, self.new_objects = settings.bucket, settings.new_objects
        self._payer = {"RequestPayer": "requester"} if settings.requester_pays else {}
        self._has_answered = self._is_given_up = False
        try:
            self._client = _new_client(settings)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise StorageError(f"s3://{self.name}: {error}") from None

    def call(
        self,
        path: str,
        operation: str,
        *,
        expecting: tuple[int, ...] = (),
        unwanted: threading.Event | None = None,
        **parameters: Any,
    ) -> Answer:
        """Make a request that can safely be made twice. The `Body` of its answer is bytes.

        Args:
            path: Errors name this.
            operation: This is a method of botocore's client.
            expecting: An answer with one of these statuses raises RefusalError.
            unwanted: Once this is set, no further attempt is made.
            parameters: These are the method's, but for the bucket.

        Raises:
            StorageError: The request failed for good, or for too long.
        """
        retries = Retries(path)
        while True:
            try:
                return self._attempt(operation, parameters)
            except exceptions.ClientError as error:
                status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                code = error.response["Error"].get("Code")
                self._has_answered = True
                if status in expecting and code != "NoSuchBucket":
                    raise RefusalError(status) from None
                will_pass = status in _PASSING_STATUSES or code in _PASSING_CODES
                cause = f"{error.response['Error'].get('Message') or 'S3 refused'} ({code})"
            except (exceptions.BotoCoreError, URLLib3SSLError) as error:
                is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
                will_pass = isinstance(error, _BROKEN_CONNECTION) and not is_untrusted
                cause = " ".join(str(error).split())
            if not will_pass or (unwanted and unwanted.is_set()):
                raise StorageError(f"{path}: {cause}")
            try:
                retries.wait(ConnectionError(cause), self._time_to_wait())
            except ConnectionError:
                self._is_given_up = True
                raise StorageError(f"{path}: {cause}") from None
            time.sleep(random.uniform(0, _JITTER))

    def _attempt(self, operation: str, parameters: dict[str, Any]) -> Answer:
        if "Body" in parameters:
            parameters["Body"].seek(0)
        answer: Answer = getattr(self._client, operation)(
            Bucket=self.name, **self._payer, **parameters
        )
        self._has_answered = True
        if "Body" in answer:
            answer["Body"] = answer["Body"].read()
        self._is_given_up = False
        ACTIVITY.steps += 1  # a slow server takes little of the processor, but it answers
        return answer

    def _time_to_wait(self) -> float:
        """After Ctrl-C, or after one long wait, the clearing up should not wait as long."""
        if isinstance(sys.exception(), KeyboardInterrupt | SystemExit):
            return SILENT_WAIT
        if self._is_given_up and sys.exception():
            return SILENT_WAIT
        return LONG_WAIT if self._has_answered else SHORT_WAIT

    def head(self, path: str, key: str) -> Answer | None:
        """Describe an object, or return None if there is none."""
        try:
            return self.call(path, "head_object", Key=key, expecting=(NOT_FOUND,))
        except RefusalError:
            return None

    def pages(self, path: str, prefix: str, **parameters: Any) -> Iterator[Answer]:
        """Yield the pages of a listing of the keys that have a prefix."""
        while True:
            yield (page := self.call(path, "list_objects_v2", Prefix=prefix, **parameters))
            if not page.get("IsTruncated"):
                return
            parameters["ContinuationToken"] = page["NextContinuationToken"]


def _new_client(settings: BucketSettings) -> Any:
    session = botocore.session.Session()
    if settings.credentials:
        session.set_credentials(*settings.credentials)
    is_anonymous = settings.is_anonymous or session.get_credentials() is None
    config = Config(
        signature_version=UNSIGNED if is_anonymous else "s3v4",
        s3={"addressing_style": "path"} if settings.has_path_style else None,
        proxies=settings.proxy and {"http": settings.proxy, "https": settings.proxy},
        connect_timeout=CONNECT_TIMEOUT,
        read_timeout=ANSWER_TIMEOUT,
        max_pool_connections=REQUESTS_AT_ONCE,
        # Its own retries leave out an answer that breaks off, and cease when many are needed.
        retries={"mode": "standard", "total_max_attempts": 1},
        # Many servers refuse its newer checksums. We send Content-MD5, which all of them check.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return session.create_client(
        "s3", region_name=settings.region, endpoint_url=settings.endpoint, config=config
    )
