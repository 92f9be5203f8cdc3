"""Imports until the file LOADED exists. gunicorn has opened its port by then."""

import os
import time

while not os.path.exists(os.environ["LOADED"]):
    time.sleep(0.02)


def app(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [str(os.getpid()).encode()]
