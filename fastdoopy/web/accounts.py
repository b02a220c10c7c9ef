"""Hands out links that set a password, and deletes accounts."""

from axes.utils import reset as forget_failures
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from fastdoopy.web import data_sets, runs
from fastdoopy.web.models import BUSY, DataSet, Run, User
from fastdoopy.web.refusals import RefusedError


def password_link(user: User) -> str:
    """Return a path at which the user can choose a password, once and within three days."""
    forget_failures(username=user.username)
    number = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("set-password", args=[number, default_token_generator.make_token(user)])


def delete(user: User) -> None:
    """Delete an account with all its data. Raises RefusedError while it is in use."""
    if user.is_active:
        raise RefusedError("Disable the account first.")
    if any(model.of(user).filter(state__in=BUSY).exists() for model in (DataSet, Run)):
        raise RefusedError("Its jobs are still stopping. Try again in a moment.")
    for run in Run.objects.filter(owner=user):
        runs.delete(run)
    for data_set in DataSet.objects.filter(owner=user):
        data_sets.delete(data_set)
    user.delete()
