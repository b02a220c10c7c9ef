"""Lets administrators manage accounts. They see how much others store, but not what."""

import functools
import shutil
from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import Sum
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from fastdoopy.web import accounts, deployment, quotas
from fastdoopy.web.execution import queue
from fastdoopy.web.forms.accounts import AccountForm, InvitationForm, PolicyForm
from fastdoopy.web.models import BUSY, DataSet, Policy, Run, State, User
from fastdoopy.web.refusals import RefusedError
from fastdoopy.web.views.common import View, page_of, returning_to, user_of


def _for_administrators(view: View) -> View:
    @functools.wraps(view)
    def answer(request: HttpRequest, **named: Any) -> HttpResponseBase:
        if not user_of(request).is_superuser:
            raise Http404
        return view(request, **named)

    return answer


@_for_administrators
def overview(request: HttpRequest) -> HttpResponse:
    """List the accounts, and take a new account or a new policy."""
    policy = PolicyForm(request.POST if "quota" in request.POST else None, instance=Policy.get())
    invitation = InvitationForm(request.POST if "username" in request.POST else None)
    if policy.is_valid():
        policy.save()
        messages.success(request, "The settings are saved.")
        return redirect("administration")
    if invitation.is_valid():
        invitation.instance.set_unusable_password()
        return _password_link_page(request, invitation.save())

    used = Counter[int]()
    for model in (DataSet, Run):
        used.update(dict(model.objects.values_list("owner").annotate(Sum("size"))))
    saved = Policy.get()  # and not what a form with an error holds
    page = page_of(User.objects.order_by("-awaits_approval", "username"), request)
    context = {
        "page": page,
        "accounts": [(each, quotas.Usage(used[each.pk], saved.quota_of(each))) for each in page],
        "policy": policy,
        "invitation": invitation,
        "deployment": deployment.current(),
        "disk": shutil.disk_usage(deployment.current().data),
        "running": Run.objects.filter(state=State.RUNNING).count(),
        "waiting": Run.objects.filter(state=State.WAITING).count(),
    }
    return render(request, "administration/overview.html", context)


@_for_administrators
def account(request: HttpRequest, id: int) -> HttpResponse:
    """Show and change one account."""
    user = get_object_or_404(User, pk=id)
    form = AccountForm(request.POST or None, instance=User.objects.get(pk=id))
    if user == request.user:  # so that there is always an administrator
        form.fields["is_active"].disabled = form.fields["is_superuser"].disabled = True
    if not form.is_valid():
        context = {"account": user, "form": form, "usage": quotas.usage(user)}
        return render(request, "administration/account.html", context)
    form.instance.awaits_approval &= not form.instance.is_active
    if not form.save().is_active:
        for model in (Run, DataSet):
            for activity in model.of(user).filter(state__in=BUSY):
                queue.cancel(activity)
    messages.success(request, f"The account of {user} is saved.")
    return redirect("administration")


@_for_administrators
@require_POST
def approve(request: HttpRequest, id: int) -> HttpResponse:
    """Let in someone who has asked for an account."""
    User.objects.filter(pk=id, awaits_approval=True).update(awaits_approval=False, is_active=True)
    return redirect("administration")


@_for_administrators
@require_POST
@returning_to("account")
def reset_password(request: HttpRequest, id: int) -> HttpResponse:
    """End a user's password and sessions, and show a link with which to choose another."""
    user = get_object_or_404(User, pk=id)
    if user == request.user:
        raise RefusedError("Change your own password from the menu with your name.")
    user.set_unusable_password()
    user.save(update_fields=["password"])
    return _password_link_page(request, user)


@_for_administrators
@require_POST
@returning_to("account")
def delete_account(request: HttpRequest, id: int) -> HttpResponse:
    """Delete a disabled account with all its data, if its name was typed."""
    user = get_object_or_404(User, pk=id)
    if request.POST.get("username") != user.username:
        raise RefusedError("That is not the name of this account, so nothing was deleted.")
    accounts.delete(user)
    messages.success(request, f"The account of {user} is deleted.")
    return redirect("administration")


def _password_link_page(request: HttpRequest, user: User) -> HttpResponse:
    origin, path = deployment.current().address.origin, accounts.password_link(user)
    link = origin + path if origin else request.build_absolute_uri(path)
    return render(request, "administration/password_link.html", {"account": user, "link": link})
