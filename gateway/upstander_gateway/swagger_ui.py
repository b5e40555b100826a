"""Serve Swagger UI for the API.

The page has the console's origin, so its scripts can use a reviewer's session cookie. FastAPI's
default page runs whatever the CDN sends, so this page pins a version and its integrity hashes.
"""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

_PAGE_HTML = """<!doctype html>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>API · Upstander</title>
<link rel="icon" href="/static/icon.svg">
<link rel="stylesheet" href="https://cdn.jsdelivr.net/npm/swagger-ui-dist@5.36.0/swagger-ui.css"
  integrity="sha384-z/AtSaOHGn5MJ5auAHXUypohywlIWLBZo1jeGmhdpVIbCnFhxAH92cwdV41oyINc" crossorigin>
<div id="api"></div>
<script src="https://cdn.jsdelivr.net/npm/swagger-ui-dist@5.36.0/swagger-ui-bundle.js"
  integrity="sha384-fUpRgC19yPykTqzdrUbdAg8NTiu16NEKf9U12J+IJWCg8/1mEI8f2+PEIz60Wyd+" crossorigin>
</script>
<script>
  SwaggerUIBundle({ url: "/openapi.json", dom_id: "#api", deepLinking: true, validatorUrl: null });
</script>
"""

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def get_swagger_ui() -> HTMLResponse:
    return HTMLResponse(_PAGE_HTML)
