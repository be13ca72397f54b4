"""Runs one part of the report. The command starts this once for each."""

import importlib
import signal
import sys

from stoker.cli._gpu_report.results import Results
from stoker.cli._gpu_report.settings import Settings

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    part, settings = sys.argv[1], Settings.from_text(sys.argv[2])
    results = Results(settings.folder, part)
    with results.attempt():
        if settings.is_rehearsal:
            importlib.import_module("mock_cuda").install()
        importlib.import_module(f"{__package__}.{part}").run(settings, results)
