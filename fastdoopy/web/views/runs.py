"""Starts jobs, and shows their runs and results."""

from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from fastdoopy.web import catalogue, data_sets, deployment, downloads, runs
from fastdoopy.web.execution import queue
from fastdoopy.web.forms.jobs import JobForm
from fastdoopy.web.models import BUSY, UNSUCCESSFUL, Run, State
from fastdoopy.web.refusals import RefusedError
from fastdoopy.web.results import Result, results_of
from fastdoopy.web.views.common import filter_text, own, page_of, returning_to, user_of

ROWS_PER_PAGE = 100
MOST_CELLS = 5000  # on one page, so a table with a column for each sample has fewer rows
_STATES = {"busy": BUSY, "done": (State.DONE,), "unsuccessful": UNSUCCESSFUL}


def jobs(request: HttpRequest) -> HttpResponse:
    """List the jobs."""
    return render(request, "runs/jobs.html", {"jobs": catalogue.JOBS.values()})


def new(request: HttpRequest, name: str) -> HttpResponse:
    """Show a job's form, perhaps as an earlier run had it, and queue what it asks for."""
    if name not in catalogue.JOBS:
        raise Http404
    job, user, earlier = catalogue.JOBS[name], user_of(request), None
    if "like" in request.GET:
        try:
            earlier = own(Run, request, UUID(request.GET["like"]), command=name)
        except ValueError:
            raise Http404 from None
    given = (request.POST, request.FILES) if request.method == "POST" else ()
    chosen = {"inputs": request.GET.getlist("data")} if "data" in request.GET else {}
    form = JobForm(job, user, earlier, *given, initial=chosen)
    if form.is_valid():
        try:
            return redirect(runs.submit(user, form.submission()))
        except RefusedError as refusal:
            form.add_error(None, ValidationError(str(refusal)))
    context = {
        "job": job,
        "form": form,
        "deleted": earlier.inputs.filter(data_set=None) if earlier else (),
        "lacks_mapper": "mapper" in form.fields and not deployment.current().mappers,
    }
    return render(request, "runs/new.html", context)


def history(request: HttpRequest) -> HttpResponse:
    """List the user's runs, or those of one job, state or subject."""
    filters = {key: filter_text(request, key) for key in ("job", "state", "search")}
    found = Run.of(request.user).defer("files", "values", "arguments", "command_line")
    if filters["job"]:
        found = found.filter(command=filters["job"])
    if filters["state"]:
        found = found.filter(state__in=_STATES.get(filters["state"], ()))
    if filters["search"]:
        found = found.filter(command_line__icontains=filters["search"])
    context = {
        "page": page_of(found, request),
        "filters": filters,
        "is_filtered": any(filters.values()),
        "jobs": catalogue.JOBS.values(),
    }
    return render(request, "runs/history.html", context)


def detail(request: HttpRequest, id: UUID) -> HttpResponse:
    """Show a run's progress or its results, and how it was asked for."""
    run = own(Run, request, id)
    results = results_of(run)
    context = {
        "run": run,
        "results": results,
        "summary": run.job.verdict or [text for level, text in run.notes if level == "info"],
        "has_reads": any(each.is_reads for each in results),
        "lists": [(key, each.label) for key, each in run.job.lists.items() if key in run.arguments],
    }
    return render(request, "runs/detail.html", context)


def _result(request: HttpRequest, id: UUID, number: int) -> Result:
    results = results_of(own(Run, request, id))
    if number >= len(results):
        raise Http404
    return results[number]


def show(request: HttpRequest, id: UUID, number: int) -> HttpResponseBase:
    """Send a report or a picture, for its place in the run's page."""
    return downloads.in_place(_result(request, id, number).path)


def table(request: HttpRequest, id: UUID, number: int) -> HttpResponse:
    """Show one page of a table."""
    result = _result(request, id, number)
    if not result.is_table:
        raise Http404
    size = max(1, min(ROWS_PER_PAGE, MOST_CELLS // max(1, len(result.heading))))
    page = page_of(range(result.row_count), request, size)
    rows = result.rows(size * (page.number - 1), size)
    context = {"run": result.run, "result": result, "page": page, "rows": rows}
    return render(request, "runs/table.html", context)


def download(request: HttpRequest, id: UUID, number: int) -> HttpResponseBase:
    """Send one file of a run's results."""
    path = _result(request, id, number).path
    return downloads.file(request.user.pk, str(path), path.name)


@returning_to("run")
def download_all(request: HttpRequest, id: UUID) -> HttpResponseBase:
    """Send all of a run's results as one ZIP file."""
    run = own(Run, request, id, state=State.DONE)
    files = {each.name: each.path for each in results_of(run)}
    return downloads.zipped(request.user.pk, files, f"{run.command} {run.subject}.zip")


def download_list(request: HttpRequest, id: UUID, key: str) -> HttpResponseBase:
    """Send a list that came with a run's form."""
    run = own(Run, request, id)
    if key not in run.job.lists:
        raise Http404
    path = run.lists / runs.list_name(key)
    return downloads.file(request.user.pk, str(path), path.name)


@require_POST
@returning_to("run")
def keep_reads(request: HttpRequest, id: UUID) -> HttpResponse:
    """Add the reads that a run wrote to the user's data sets, for further jobs."""
    run = own(Run, request, id, state=State.DONE)
    paths = [each.path for each in results_of(run) if each.is_reads]
    made = data_sets.add_files(user_of(request), paths, prefix=f"{run.subject} ")
    return redirect(made[0] if len(made) == 1 else "data")


@require_POST
def cancel(request: HttpRequest, id: UUID) -> HttpResponse:
    """Stop a run, or take it out of the queue."""
    queue.cancel(run := own(Run, request, id))
    return redirect(run)


@returning_to("run")
def delete(request: HttpRequest, id: UUID) -> HttpResponse:
    """Ask whether to delete a run, and then do so."""
    run = own(Run, request, id)
    if request.method != "POST":
        return render(request, "runs/delete.html", {"run": run})
    runs.delete(run)
    messages.success(request, "The run is deleted.")
    return redirect("history")
