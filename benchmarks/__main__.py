"""Runs suites, and prints each as a Markdown table. Usage: python -m benchmarks [SUITE...]"""

import importlib
import sys

SUITES = (
    "sizes",
    "smallest",
    "reference",
    "large_reference",
    "runs",
    "chart",
    "commands",
    "scaling",
    "serial",
    "reader",
    "quality",
    "kmers",
    "search",
    "selection",
    "align",
    "metagenomes",
    "clusters",
    "dask_engine",
    "submitter",
    "web",
    "survey",
)

if unknown := set(sys.argv[1:]) - set(SUITES):
    sys.exit(f"no suite is called {min(unknown)}; there are {', '.join(SUITES)}")
for suite in sys.argv[1:] or SUITES:
    print(f"\n## {suite}\n")
    importlib.import_module(f"benchmarks.{suite}").main()
