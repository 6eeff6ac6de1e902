import json
import logging

from node.logs import JsonFormatter


def test_an_errors_place_is_logged_and_not_the_header_that_it_quotes():
    try:
        int("Quillfeather^Ann")
    except ValueError as error:
        record = logging.LogRecord("sononode", logging.ERROR, "", 0, "Job %d failed.", (7,), (ValueError, error, None))
    line = JsonFormatter().format(record)
    entry = json.loads(line)
    assert (entry["message"], entry["error"]) == ("Job 7 failed.", "Internal error (ValueError).")
    assert "test_logs.py" in entry["where"][0] and "Quillfeather" not in line
