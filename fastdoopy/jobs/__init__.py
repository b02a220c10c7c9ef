"""Holds the jobs that come with fastdoopy. They use only what any job can."""
