"""Defines the forms for accounts, and for what administrators choose."""

from typing import Any, ClassVar

from django import forms
from django.contrib.auth import forms as auth_forms
from django.core.exceptions import ValidationError

from fastdoopy.config.options import Size
from fastdoopy.config.units import format_size, parse_size
from fastdoopy.web.models import Policy, User

LARGEST_QUOTA = 1 << 60
_USERNAME_HELP = {"username": "Letters, digits and @ . + - _"}


class SizeField(forms.CharField):
    """This field takes a size as the command line does, such as 500G."""

    def prepare_value(self, value: Any) -> Any:
        is_round = isinstance(value, int) and parse_size(format_size(value)) == value
        return format_size(value) if is_round else value

    def clean(self, value: Any) -> int | None:
        try:
            text = super().clean(value)
            return Size("", LARGEST_QUOTA).read_one(text) if text else None
        except (ValueError, OverflowError) as error:
            raise ValidationError(str(error)) from None


class SignInForm(auth_forms.AuthenticationForm):
    """This form's refusal does not say whether an account exists."""

    def get_invalid_login_error(self) -> ValidationError:
        return ValidationError("The name or the password is wrong, or the account is not active.")


class RegistrationForm(auth_forms.UserCreationForm):  # type: ignore[type-arg]
    """With this form, people make their own accounts."""

    class Meta:
        model = User
        fields = ("username",)
        help_texts = _USERNAME_HELP
        field_classes: ClassVar = {"username": auth_forms.UsernameField}


class InvitationForm(forms.ModelForm):  # type: ignore[type-arg]
    """With this form, an administrator makes an account whose user then chooses the password."""

    class Meta(RegistrationForm.Meta):
        pass

    def clean_username(self) -> str:
        """Refuse a name that differs from another only in its case."""
        name: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=name).exists():
            raise ValidationError("A user with that name already exists.")
        return name


class AccountForm(forms.ModelForm):  # type: ignore[type-arg]
    """With this form, an administrator changes an account."""

    quota = SizeField(required=False, help_text="Such as 500G. Leave it empty for the usual quota.")

    class Meta:
        model = User
        fields = ("quota", "is_active", "is_superuser")
        labels: ClassVar = {"is_active": "May sign in", "is_superuser": "Is an administrator"}
        help_texts: ClassVar = {
            "is_active": "Disabling an account signs it out and cancels its jobs. Its data stays.",
            "is_superuser": "Administrators manage accounts. They do not see other users' data.",
        }


class PolicyForm(forms.ModelForm):  # type: ignore[type-arg]
    """With this form, an administrator chooses who may register, and the usual quota."""

    quota = SizeField(label="Usual quota", help_text="For each user, such as 100G or 2T.")

    class Meta:
        model = Policy
        fields = ("registration", "quota")
        widgets: ClassVar = {"registration": forms.RadioSelect}
