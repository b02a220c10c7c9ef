"""Charts put their lines, labels and colours where the values say."""

import re

from fastdoopy import reports
from fastdoopy.reports.charts import Lines


def test_a_legend_has_the_colours_of_its_lines_when_a_series_is_empty():
    chart = Lines.of("", "", "", {"empty": [], "shown": [(0, 0), (1, 1)]})
    svg = reports._ENVIRONMENT.get_template("charts.html").module.lines(chart, has_legend=True)
    (of_line,) = re.findall(r'stroke="(#\w+)"', svg)
    assert re.findall(r'border-color: (#\w+)">(\w+)', svg) == [(of_line, "shown")]


def test_a_label_lies_under_its_point():
    for labels in ["1"], ["1", "2", "5"]:
        points = [(at, 1) for at in range(len(labels))]
        chart = Lines.of("", "", "", {"reads": points}, labels=labels)
        assert [place for place, _ in chart.across.ticks] == [x for x, _ in chart.series[0].points]
