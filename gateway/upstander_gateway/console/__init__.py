"""The web console. Its static files contain no data: the pages load everything from the API."""
