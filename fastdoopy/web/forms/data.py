"""Defines the forms for uploads and data sets."""

from django import forms

from fastdoopy.web.data_sets import Grouping
from fastdoopy.web.forms.accounts import LARGEST_QUOTA
from fastdoopy.web.names import safe_name, without_extensions


class GroupingForm(forms.Form):
    """This form asks which of several files are mates."""

    grouping = forms.ChoiceField(label="Mates", choices=Grouping.choices)


class FileForm(forms.Form):
    """In this form, the browser describes a file that it is about to upload."""

    name = forms.CharField(max_length=1024)
    size = forms.IntegerField(min_value=0, max_value=LARGEST_QUOTA)
    fingerprint = forms.SlugField(max_length=64)


class NameForm(forms.Form):
    """This form renames a data set."""

    name = forms.CharField(max_length=180)

    def clean_name(self) -> str:
        """Make the name fit for the files that are called after it."""
        return without_extensions(safe_name(self.cleaned_data["name"]))
