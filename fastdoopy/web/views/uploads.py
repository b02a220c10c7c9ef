"""Answers the script that uploads files. It announces them, and then sends each in chunks."""

import json
from http import HTTPStatus
from uuid import UUID

from django.http import Http404, HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from fastdoopy.web import uploads
from fastdoopy.web.forms.data import FileForm, GroupingForm
from fastdoopy.web.models import DataSet, Source
from fastdoopy.web.refusals import RefusedError
from fastdoopy.web.settings import UPLOAD_CHUNK_SIZE
from fastdoopy.web.views.common import own, user_of

_MALFORMED = "The files were not described properly."


@require_POST
def begin(request: HttpRequest) -> JsonResponse:
    """Say where to send each file, and how much of it is here already."""
    try:
        asked = json.loads(request.body)
        grouping, files = GroupingForm(asked), [FileForm(each) for each in asked["files"]]
        is_valid = all(form.is_valid() for form in (grouping, *files))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        is_valid = False
    if not is_valid:
        return JsonResponse({"error": _MALFORMED}, status=HTTPStatus.BAD_REQUEST)
    sources = [Source(**form.cleaned_data) for form in files]
    try:
        sources = uploads.begin(user_of(request), sources, grouping.cleaned_data["grouping"])
    except RefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=HTTPStatus.CONFLICT)
    targets = [
        {"url": reverse("chunk", args=[each.data_set_id, each.number]), "received": each.received}
        for each in sources
    ]
    return JsonResponse({"files": targets, "chunkSize": UPLOAD_CHUNK_SIZE})


@require_http_methods(["PATCH"])
def chunk(request: HttpRequest, id: UUID, number: int) -> JsonResponse:
    """Take the chunk that starts at the header Upload-Offset, and say where the next must start."""
    source = get_object_or_404(own(DataSet, request, id).sources, number=number)
    offset = request.headers.get("Upload-Offset", "")
    if not offset.isdecimal() or len(offset) > len(str(source.size)):
        return JsonResponse({"error": _MALFORMED}, status=HTTPStatus.BAD_REQUEST)
    try:
        # `request.body` would keep the chunk in a cycle, until garbage is next collected.
        uploads.receive(
            source, int(offset), int(request.META.get("CONTENT_LENGTH") or 0), request.read
        )
    except RefusedError as refusal:
        return JsonResponse({"error": str(refusal)}, status=HTTPStatus.CONFLICT)
    except (FileNotFoundError, Source.DoesNotExist):  # it has just been deleted
        raise Http404 from None
    return JsonResponse({"received": source.received})
