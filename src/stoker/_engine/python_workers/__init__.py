"""Threads and processes that call the user's Python ahead of time, and gather what it returns."""
