"""Models and decision rules over arrays and dataclasses. No Celery, SQL or HTTP."""
