"""Container health check: GET the path in argv[1] from the local service, and require 200."""

import os
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ["UPSTANDER_PROBE_PORT"]), timeout=5)
connection.request("GET", sys.argv[1])
sys.exit(connection.getresponse().status != 200)
