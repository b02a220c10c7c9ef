"""Completes commands, options and their values in bash, zsh and fish, by click's protocol."""

from click.shell_completion import CompletionItem

from fastdoopy.config.options import Option, PathOption


def values_of(option: Option, start: str) -> list[CompletionItem]:
    """Return the values of an option that begin with `start`. The shell itself lists files."""
    if isinstance(option, PathOption):
        return [CompletionItem(start, type="file")]
    return beginning_with(start, dict.fromkeys(option.traits.get("known_values", tuple)(), ""))


def beginning_with(start: str, descriptions: dict[str, str]) -> list[CompletionItem]:
    """Return the words that begin with `start`, each with its description."""
    return [
        CompletionItem(word, help=description)
        for word, description in descriptions.items()
        if word.startswith(start)
    ]
