"""Explains what went wrong, and what to do next."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template import loader

from fastdoopy.web import settings


def error_page(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    """Show an error within the site's frame."""
    return render(request, "error.html", {"title": title, "advice": advice}, status=status)


def _bare_error_page(status: int, title: str, advice: str) -> HttpResponse:
    """Show an error without relying on the request or the database."""
    page = loader.render_to_string("error.html", {"title": title, "advice": advice})
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer a request that is malformed, too large, or for a host that is not ours."""
    advice = (
        "It was too large, or was sent to an address that this server does not have. "
        "A long list is best sent as a file."
    )
    return _bare_error_page(HTTPStatus.BAD_REQUEST, "That request was refused", advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer alike for what does not exist and for what is somebody else's."""
    advice = "It may have been deleted, or the link may be wrong."
    return error_page(request, HTTPStatus.NOT_FOUND, "There is nothing here", advice)


def server_error(request: HttpRequest) -> HttpResponse:
    """Answer after a fault of ours, or of the database."""
    advice = "Try again. If it keeps happening, the administrator will find the cause in the log."
    return _bare_error_page(HTTPStatus.INTERNAL_SERVER_ERROR, "Something went wrong", advice)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Answer a form that lacks the token of our own page."""
    advice = "Go back, reload the page, and send it again. This site needs cookies."
    return error_page(request, HTTPStatus.FORBIDDEN, "That form has expired", advice)


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    """Answer after too many wrong passwords."""
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    advice = f"Try again in {minutes} minutes, or ask the administrator to reset your password."
    return error_page(request, HTTPStatus.TOO_MANY_REQUESTS, "Too many attempts", advice)
