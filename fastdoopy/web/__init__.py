"""Serves the dashboard: a Django site on top of the public API. Only `serve` imports it.

One process answers requests and watches the workers, each of which is a process for one activity:
the import of a data set, or the run of a job. The database is the one record of what is to be done.
"""
