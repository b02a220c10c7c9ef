"""Applies what holds for every response."""

import errno
from collections.abc import Callable
from http import HTTPStatus

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from fastdoopy.web.quotas import DISK_IS_FULL
from fastdoopy.web.views.errors import error_page

PAGE_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class Safeguards:
    """This middleware keeps pages from caches and other hosts, and explains a full disk."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self._get_response(request)
        response.setdefault("Content-Security-Policy", PAGE_POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Answer for a view that could not write, and leave other errors to Django."""
        file_is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        database_is_full = isinstance(error, OperationalError) and "disk is full" in str(error)
        if file_is_full or database_is_full:
            status = HTTPStatus.INSUFFICIENT_STORAGE
            return error_page(request, status, "There is no room", DISK_IS_FULL)
        return None
