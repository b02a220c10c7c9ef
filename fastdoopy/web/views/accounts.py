"""Signs users in, and lets them make an account or change its password."""

import threading
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.messages.views import SuccessMessageMixin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare

from fastdoopy.web.forms.accounts import RegistrationForm, SignInForm
from fastdoopy.web.models import Policy, User

MOST_AWAITING_APPROVAL = 100
_BACKEND = "django.contrib.auth.backends.ModelBackend"

_setting_up = threading.Lock()
_signing_in = threading.Lock()


class SignIn(auth_views.LoginView):
    """This page signs a user in, and says how to get an account."""

    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def post(self, request: HttpRequest, *values: str, **named: Any) -> HttpResponse:
        """Check one password at a time, or guesses sent together would all get past the limit."""
        with _signing_in:
            return super().post(request, *values, **named)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(
            is_set_up=User.objects.exists(), may_register=_may_register(), **context
        )


class ChangePassword(SuccessMessageMixin, auth_views.PasswordChangeView):  # type: ignore[type-arg]
    """This page changes the password of a user who knows the old one."""

    template_name = "accounts/change_password.html"
    success_url = reverse_lazy("home")
    success_message = "Your password is changed, and your other sessions are signed out."


class SetPassword(auth_views.PasswordResetConfirmView):
    """This page sets the password of a user who has a link from an administrator."""

    template_name = "accounts/set_password.html"
    success_url = reverse_lazy("home")
    post_reset_login = True
    post_reset_login_backend = _BACKEND


@login_not_required
def set_up(request: HttpRequest, token: str) -> HttpResponse:
    """Make the first account, for whoever has the link that the server printed."""
    with _setting_up:
        if not constant_time_compare(token, settings.SET_UP_TOKEN) or User.objects.exists():
            raise Http404
        form = RegistrationForm(request.POST or None, instance=User(is_superuser=True))
        if not form.is_valid():
            return render(request, "accounts/set_up.html", {"form": form})
        auth.login(request, form.save(), _BACKEND)
    return redirect("home")


@login_not_required
def register(request: HttpRequest) -> HttpResponse:
    """Make an account, or ask for one, if the administrator allows that."""
    if not _may_register():
        raise Http404
    needs_approval = Policy.get().registration == Policy.Registration.APPROVED
    user = User(is_active=not needs_approval, awaits_approval=needs_approval)
    form = RegistrationForm(request.POST or None, instance=user)
    if not form.is_valid():
        context = {"form": form, "needs_approval": needs_approval}
        return render(request, "accounts/register.html", context)
    form.save()
    if needs_approval:
        messages.success(
            request, "You can sign in once an administrator has approved your account."
        )
        return redirect("sign-in")
    auth.login(request, user, _BACKEND)
    return redirect("home")


def _may_register() -> bool:
    is_open = Policy.get().registration != Policy.Registration.CLOSED
    return is_open and User.objects.filter(awaits_approval=True).count() < MOST_AWAITING_APPROVAL
