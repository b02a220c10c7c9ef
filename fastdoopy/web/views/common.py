"""Holds what several views need."""

import functools
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from fastdoopy.web.models import AnyActivity, User
from fastdoopy.web.refusals import RefusedError

ITEMS_PER_PAGE = 50
LONGEST_FILTER = 1000  # SQLite refuses a very long pattern

View = Callable[..., HttpResponseBase]


def user_of(request: HttpRequest) -> User:
    """Return the user of a view that needs one to be signed in."""
    assert isinstance(request.user, User)
    return request.user


def own(model: type[AnyActivity], request: HttpRequest, id: UUID, **filters: Any) -> AnyActivity:
    """Return the user's data set or run. Another user's is not found, as if it did not exist."""
    found: AnyActivity = get_object_or_404(model.of(request.user), pk=id, **filters)
    return found


def page_of(items: Any, request: HttpRequest, size: int = ITEMS_PER_PAGE) -> "Page[Any]":
    """Return the page that a request asks for, or the nearest one."""
    return Paginator(items, size).get_page(request.GET.get("page", "").replace(",", ""))


def filter_text(request: HttpRequest, key: str) -> str:
    """Return what a list is to be filtered by, as any database can take it."""
    return request.GET.get(key, "").replace("\0", "").strip()[:LONGEST_FILTER]


def returning_to(name: str) -> Callable[[View], View]:
    """Make a view show a refusal on the page with this name, and with the view's own ID."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def answer(request: HttpRequest, **named: Any) -> HttpResponseBase:
            try:
                return view(request, **named)
            except RefusedError as refusal:
                messages.error(request, str(refusal))
                return redirect(name, *([named["id"]] if "id" in named else []))

        return answer

    return decorate
