"""Writes numbers, sizes and times for people."""

from datetime import datetime, timedelta

from django import template
from django.templatetags.static import static
from django.utils.html import format_html

from fastdoopy.config.units import format_count, format_size

register = template.Library()
register.filter("size", format_size)
register.filter("counted", format_count)


@register.filter
def number(value: float | None, decimals: int = 0) -> str:
    """Write a number with commas between its thousands, or a dash for none."""
    return "\N{EN DASH}" if value is None else f"{value:,.{decimals}f}"


@register.filter
def percent(fraction: float) -> str:
    """Write a share in whole per cent, never rounding up to all."""
    return f"{int(100 * fraction)}%"


@register.filter
def duration(elapsed: timedelta | None) -> str:
    """Write a length of time in its two largest units."""
    if elapsed is None:
        return ""
    minutes, seconds = divmod(elapsed.total_seconds(), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours:.0f} h {minutes:.0f} min"
    return f"{minutes:.0f} min {int(seconds)} s" if minutes else f"{seconds:.1f} s"


@register.filter
def when(moment: datetime) -> str:
    """Write a moment in UTC, for a script to turn into the browser's own time."""
    text = moment.strftime("%d %b %Y, %H:%M UTC")
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(timespec="seconds"), text)


@register.simple_tag
def icon(name: str) -> str:
    """Draw one of the symbols of icons.svg, as a decoration."""
    markup = '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, static("icons.svg"), name)
