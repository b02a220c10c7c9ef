"""Derives a job's form from its command's declarations, which also check what is typed."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from fastdoopy.config.declarations import REQUIRED, Parameter
from fastdoopy.config.options import Choice, Flag, Number, Option
from fastdoopy.config.units import format_size
from fastdoopy.web import catalogue, deployment
from fastdoopy.web.models import DataSet, Run, State, User
from fastdoopy.web.runs import Submission, list_name
from fastdoopy.web.settings import LARGEST_FORM

LARGEST_NUMBER = 10**12  # for an option that has no limit of its own
LONGEST_TEXT = 100_000
LARGEST_LIST_SHOWN = 1 << 16
_LABELS = {"k": "k", "qmer": "q-mer", "lmer": "l-mer", "md5": "MD5"}
_DEFAULT_IN_HELP = re.compile(r"(.*?)\s*(?:\[default: (.*)\])?", re.DOTALL)


class OptionField(forms.CharField):
    """This field reads what is typed as its option does on the command line."""

    def __init__(self, parameter: Parameter, option: Option, **settings: Any) -> None:
        widget: forms.Widget = forms.TextInput()
        if isinstance(option, Choice):
            empty = [("", "")] if parameter.default is None else []
            widget = forms.Select(choices=[*empty, *_as_choices(option.choices)])
        elif option.traits.get("many"):
            widget = forms.Textarea({"rows": 2})
        elif isinstance(option, Number):
            widget = forms.TextInput({"inputmode": "numeric"})
        is_required = parameter.default is REQUIRED
        super().__init__(max_length=LONGEST_TEXT, required=is_required, widget=widget, **settings)
        self._option = option

    def clean(self, value: Any) -> Any:
        if not (text := super().clean(value)):
            return None
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        try:
            read = self._option.read(lines if self._option.traits.get("many") else text)
        except ValueError as error:
            raise ValidationError(str(error)) from None
        is_unlimited = getattr(self._option, "most", None) is None
        if isinstance(read, int) and is_unlimited and read > LARGEST_NUMBER:
            raise ValidationError(f"it must be at most {LARGEST_NUMBER:,}")
        return read


class JobForm(forms.Form):
    """A job's form has its data sets and common options, and then its other options.

    Args:
        earlier: The form starts as that of this run did.
    """

    def __init__(
        self, job: catalogue.Job, user: User, earlier: Run | None, *given: Any, **named: Any
    ) -> None:
        super().__init__(*given, **named)
        self.job, self._earlier = job, earlier
        ready = DataSet.of(user).filter(state=State.DONE)
        self.data_sets: dict[str, DataSet] = {
            str(each.id): each for each in ready.only("name", "format", "records", "members")
        }
        self._rare: list[str] = []
        self._add_data_sets()
        for key, declared in job.lists.items():
            self._add_list(key, declared)
        if len(job.products) > 1:
            products = list(enumerate(product.label for product in job.products))
            self.fields["product"] = forms.TypedChoiceField(
                label="Result", choices=products, coerce=int, initial=0, widget=forms.RadioSelect
            )
        if "mapper" in job.command.parameters:
            self._add_mappers(deployment.current().mappers)
        for key, (parameter, option) in job.options.items():
            self._add_option(key, parameter, option)
        if "engine" in job.command.parameters and deployment.current().engines != ("local",):
            self._add_engines(deployment.current().engines)
        if earlier:
            self.initial = earlier.values | dict(self.initial)

    @property
    def common_fields(self) -> list[forms.BoundField]:
        """These fields follow the data sets, and are always shown."""
        return [each for each in self if each.name not in ("inputs", *self._rare)]

    @property
    def rare_fields(self) -> list[forms.BoundField]:
        """These fields are folded away under "More options"."""
        return [self[name] for name in self._rare]

    @property
    def shows_rare_fields(self) -> bool:
        """One of the rare fields has an error, or a value other than its usual one."""
        return any(
            each.errors or str(each.value() or "") != str(each.field.initial or "")
            for each in self.rare_fields
        )

    @property
    def lacks_reference(self) -> bool:
        """The job needs a reference, and the user has none."""
        is_needed = "reference" in self.fields and self.fields["reference"].required
        return is_needed and not any(each.is_reference for each in self.data_sets.values())

    @property
    def chosen_inputs(self) -> list[str]:
        """These are the IDs of the data sets that are ticked."""
        return self["inputs"].value() or ([*self.data_sets] if len(self.data_sets) == 1 else [])

    def _add_data_sets(self) -> None:
        messages = {
            "required": "Choose a data set.",
            "invalid_choice": "That is not one of your data sets.",
        }
        self.fields["inputs"] = forms.MultipleChoiceField(
            choices=_as_choices(list(self.data_sets)), error_messages=messages
        )
        if self.job.takes_reference:
            parameter, _ = self.job.command.options["reference"]
            is_required = parameter.default is REQUIRED
            genomes = [(id, each.name) for id, each in self.data_sets.items() if each.is_reference]
            if not is_required or len(genomes) > 1:  # or the newest would be taken unasked
                genomes.insert(0, ("", "Choose one" if is_required else "None"))
            self.fields["reference"] = forms.ChoiceField(
                choices=genomes,
                required=is_required,
                help_text="Any of your FASTA data sets.",
                error_messages=messages,
            )

    def _add_mappers(self, installed: Sequence[str]) -> None:
        initial = next((each for each in ("bwa-mem", "minimap2") if each in installed), None)
        self.fields["mapper"] = forms.ChoiceField(choices=_as_choices(installed), initial=initial)

    def _add_engines(self, allowed: Sequence[str]) -> None:
        self.fields["engine"] = forms.ChoiceField(
            choices=[
                (each, "This server" if each == "local" else each.title()) for each in allowed
            ],
            help_text="Where it runs. The result is the same.",
        )

    def _add_option(self, key: str, parameter: Parameter, option: Option) -> None:
        parts = _DEFAULT_IN_HELP.fullmatch(option.help)
        assert parts
        help, usual = parts[1].replace("; repeat it.", "; one on each line."), parts[2]
        default = self.job.defaults.get(parameter.name, parameter.default)
        settings: dict[str, Any] = {
            "label": _LABELS.get(key, key.replace("-", " ").capitalize()),
            "help_text": help,
            "initial": default if isinstance(default, str | int) else None,
        }
        field: forms.Field
        if isinstance(option, Flag):
            field = forms.BooleanField(required=False, **settings)
        else:
            field = OptionField(parameter, option, **settings)
            has_syntax = ":" in option.metavar  # as CHR:FROM-TO has, where N says nothing
            if hint := usual or (option.metavar.lower() if has_syntax else ""):
                field.widget.attrs["placeholder"] = hint
        field.widget.attrs["title"] = catalogue.spelling(key)  # which messages call it
        self.fields[parameter.name] = field
        if not option.traits.get("is_common"):
            self._rare.append(parameter.name)

    def _add_list(self, key: str, declared: catalogue.ListInput) -> None:
        """Add a box and a file for one list, and the choice to keep that of the earlier run."""
        box = forms.Textarea({"rows": 4, "spellcheck": "false"})
        fields: dict[str, forms.Field] = {
            key: forms.CharField(
                label=declared.label, help_text=declared.help, required=False, widget=box
            ),
            f"{key}_file": forms.FileField(
                label="Or a file",
                help_text=f"Up to {format_size(LARGEST_FORM)}. It may be compressed.",
                required=False,
                widget=forms.FileInput({"data-largest": LARGEST_FORM - LONGEST_TEXT}),
            ),
        }
        if kept := self._earlier_list(key):
            text = kept.decode(errors="replace") if len(kept) <= LARGEST_LIST_SHOWN else "\0"
            if "\0" in text or "\N{REPLACEMENT CHARACTER}" in text:
                label = f"Or the earlier run's file, of {format_size(len(kept))}"
                fields[f"{key}_kept"] = forms.BooleanField(label=label, required=False)
                self.initial = {**self.initial, f"{key}_kept": True}
            else:
                self.initial = {**self.initial, key: text}
        self.fields |= fields
        if not declared.is_common:
            self._rare += fields

    def _earlier_list(self, key: str) -> bytes:
        path = self._earlier.lists / list_name(key) if self._earlier else None
        return path.read_bytes() if path and path.exists() else b""

    def clean_inputs(self) -> list[str]:
        """Check the number of data sets."""
        chosen = list(dict.fromkeys(self.cleaned_data["inputs"]))
        if len(chosen) > 1 and not self.job.takes_several:
            raise ValidationError("Choose one data set.")
        if len(chosen) < 2 and self.job.compares_inputs:
            raise ValidationError("Choose two data sets or more.")
        return chosen

    def clean(self) -> None:
        """Settle where each list comes from."""
        cleaned = self.cleaned_data
        for key, declared in self.job.lists.items():
            text, file = cleaned.get(key, ""), cleaned.get(f"{key}_file")
            if text and file:
                self.add_error(key, "Type them here or choose a file, but not both.")
            elif text or file:
                cleaned[key] = file.read() if file else "\n".join([*text.splitlines(), ""]).encode()
            elif cleaned.get(f"{key}_kept"):
                cleaned[key] = self._earlier_list(key)
            elif declared.is_required and not self.has_error(f"{key}_file"):
                self.add_error(key, "Type them here, or choose a file.")

    def submission(self) -> Submission:
        """Return what a valid form asks for."""
        job, cleaned = self.job, self.cleaned_data
        data_sets = {job.input_parameter: [self.data_sets[id] for id in cleaned["inputs"]]}
        if cleaned.get("reference"):
            data_sets["reference"] = [self.data_sets[cleaned["reference"]]]
        product = job.products[cleaned.get("product", 0)]
        arguments = dict(product.arguments)
        parameters = [("Result", product.label)] if product.label else []
        values: dict[str, Any] = {
            name: cleaned[name] for name in ("inputs", "reference", "product") if name in cleaned
        }
        for name, parameter in job.command.parameters.items():
            if name not in self.fields or name in (*values, *job.lists):
                continue
            value = cleaned[name]
            values[name] = value if isinstance(value, bool) else self[name].data
            if value is not None:
                parameters.append((str(self[name].label), _for_reading(value)))
                if value != parameter.default:
                    arguments[name] = value
        lists = {key: cleaned[key] for key in job.lists if cleaned[key]}
        return Submission(job, data_sets, arguments, lists, values, parameters)


def _as_choices(names: Sequence[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


def _for_reading(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else str(value)
