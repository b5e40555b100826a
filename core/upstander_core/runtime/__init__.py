"""The worker process: it is woken through Celery, claims tasks from SQL and runs them."""
