"""Work queues in SQL, and the Celery broker that wakes their consumers."""
