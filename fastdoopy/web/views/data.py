"""Shows data sets, adds them from the sample and from offered folders, and gives them back."""

import re
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from fastdoopy.web import catalogue, data_sets, downloads, offered, quotas
from fastdoopy.web.execution import queue
from fastdoopy.web.forms.data import GroupingForm, NameForm
from fastdoopy.web.models import DataSet, Run, State
from fastdoopy.web.names import safe_name, without_extensions
from fastdoopy.web.refusals import RefusedError
from fastdoopy.web.views.common import filter_text, own, page_of, returning_to, user_of

RECENT = 6
ENTRIES_PER_PAGE = 200
SAMPLE_ADVICE = (
    "These reads are simulated. You also have a reference that some of them map to, "
    "and a metagenome of three species to bin."
)
_COMPRESSION = re.compile(r"\.(b?gz|bz2|zst|xz|lz4|uc|4m[cz]|dsrc)$", re.IGNORECASE)


def home(request: HttpRequest) -> HttpResponse:
    """Show what the user did last or, to a newcomer, where to begin."""
    context = {
        "data_sets": DataSet.of(request.user).prefetch_related("sources")[:RECENT],
        "runs": Run.of(request.user)[:RECENT],
        "usage": quotas.usage(user_of(request)),
    }
    return render(request, "home.html", context)


def listing(request: HttpRequest) -> HttpResponse:
    """List the user's data sets, under the place to drop more."""
    found, search = DataSet.of(request.user), filter_text(request, "search")
    context = {
        "page": page_of(found.filter(name__icontains=search).prefetch_related("sources"), request),
        "search": search,
        "usage": quotas.usage(user_of(request)),
        "grouping": GroupingForm(),
        "has_offers": bool(offered.roots()),
    }
    return render(request, "data/list.html", context)


@require_POST
@returning_to("data")
def add_sample(request: HttpRequest) -> HttpResponse:
    """Add the bundled reads, their reference and a metagenome, and show the reads."""
    _, reads, _ = data_sets.add_files(user_of(request), data_sets.SAMPLE_FILES)
    messages.success(request, SAMPLE_ADVICE)
    return redirect(reads)


@returning_to("data")
def browse(request: HttpRequest) -> HttpResponse:
    """List an offered folder, or import the files that were ticked in it."""
    roots, form = offered.roots(), GroupingForm(request.POST or None)
    if not roots:
        raise Http404
    if form.is_valid():
        entries = [offered.Entry.of(token) for token in request.POST.getlist("file")]
        made = data_sets.add_offered(user_of(request), entries, form.cleaned_data["grouping"])
        return redirect(made[0] if len(made) == 1 else "data")
    folder = roots[0] if len(roots) == 1 else None
    if token := request.GET.get("folder"):
        folder = offered.Entry.of(token)
    page = page_of(folder.children() if folder else roots, request, ENTRIES_PER_PAGE)
    return render(request, "data/offered.html", {"folder": folder, "page": page, "grouping": form})


def detail(request: HttpRequest, id: UUID) -> HttpResponse:
    """Show a data set's statistics or, until it has them, how its import is going."""
    data_set = own(DataSet, request, id)
    members = data_set.members
    context = {
        "data_set": data_set,
        "sources": list(data_set.sources.all()),
        "members": [
            each | {"text_name": _text_name(data_set, number)}
            for number, each in enumerate(members)
        ],
        "bases": sum(each["bases"] for each in members),
        "text_size": sum(each["text_size"] for each in members),
        "runs": Run.of(request.user).filter(pk__in=data_set.uses.values("run"))[:RECENT],
        "jobs": catalogue.JOBS.values(),
    }
    page = "data/detail.html" if data_set.state == State.DONE else "data/unfinished.html"
    return render(request, page, context)


def report(request: HttpRequest, id: UUID) -> HttpResponseBase:
    """Send a data set's quality report, for the frame in its page."""
    return downloads.in_place(own(DataSet, request, id, state=State.DONE).report / "report.html")


@returning_to("data-set")
def download_archive(request: HttpRequest, id: UUID) -> HttpResponseBase:
    """Send the archive as it is stored."""
    data_set = own(DataSet, request, id, state=State.DONE)
    name = f"{data_set.name}.uc"
    return downloads.file(request.user.pk, data_set.archive, name, data_set.archive_size)


@returning_to("data-set")
def download_text(request: HttpRequest, id: UUID, number: int, suffix: str) -> HttpResponseBase:
    """Send the text of one of the files that were uploaded, plain or with gzip."""
    data_set = own(DataSet, request, id, state=State.DONE)
    if number >= len(data_set.members):
        raise Http404
    size = None if suffix else data_set.members[number]["text_size"]
    name = _text_name(data_set, number) + suffix
    return downloads.text(request.user.pk, data_set.archive, number, name, size)


def download_original(request: HttpRequest, id: UUID, number: int) -> HttpResponseBase:
    """Send an uploaded file that has no archive, as it came."""
    sources = own(DataSet, request, id).sources.filter(offered_path=None)
    source = get_object_or_404(sources, number=number)
    if source.received < source.size:
        raise Http404
    return downloads.file(request.user.pk, str(source.path), source.name)


@require_POST
@returning_to("data-set")
def rename(request: HttpRequest, id: UUID) -> HttpResponse:
    """Give a data set another name. Past runs keep the old one."""
    data_set, form = own(DataSet, request, id), NameForm(request.POST)
    if not form.is_valid():
        raise RefusedError(f"The name was not changed. {form.errors['name'][0]}")
    name = form.cleaned_data["name"]
    if DataSet.of(request.user).filter(name=name).exclude(pk=id).exists():
        raise RefusedError(f"Another of your data sets is called {name}.")
    data_set.change(State.DONE, name=name)
    return redirect(data_set)


@require_POST
def cancel(request: HttpRequest, id: UUID) -> HttpResponse:
    """Stop an import. Its files stay."""
    queue.cancel(data_set := own(DataSet, request, id))
    return redirect(data_set)


@require_POST
def retry(request: HttpRequest, id: UUID) -> HttpResponse:
    """Import the same files again."""
    queue.retry(data_set := own(DataSet, request, id))
    return redirect(data_set)


@require_POST
@returning_to("data-set")
def separate(request: HttpRequest, id: UUID) -> HttpResponse:
    """Import files that turned out not to be mates one by one."""
    data_sets.separate(own(DataSet, request, id))
    return redirect("data")


def delete(request: HttpRequest, id: UUID) -> HttpResponse:
    """Ask whether to delete a data set, and then do so."""
    data_set = own(DataSet, request, id)
    if request.method != "POST":
        return render(request, "data/delete.html", {"data_set": data_set})
    try:
        data_sets.delete(data_set)
    except RefusedError as refusal:
        messages.error(request, str(refusal))
        return redirect("data" if data_set.state == State.DELETING else data_set)
    messages.success(request, f"{data_set.name} is deleted.")
    return redirect("data")


def _text_name(data_set: DataSet, number: int) -> str:
    """Name a member's text after the file that it came in, but without that one's compression."""
    name = safe_name(data_set.members[number]["name"] or data_set.name)
    while (shorter := _COMPRESSION.sub("", name)) != name:
        name = shorter
    return name if name != without_extensions(name) else f"{name}.{data_set.format}"
