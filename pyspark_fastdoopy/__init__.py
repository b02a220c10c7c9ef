"""Spark registers the DefaultSource of every package whose name starts with "pyspark_"."""

from fastdoopy.adapters.spark import FastdoopySource as DefaultSource

__all__ = ["DefaultSource"]
