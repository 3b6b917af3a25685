"""Sizes past which input is refused. Each is far above real use."""

LONGEST_QUESTION = 500
"""Characters."""
DEFAULT_LIMIT = 20
"""Answers in a page."""
LARGEST_PAGE = 1000
"""Answers in a page, over HTTP."""
LARGEST_BATCH = 256
"""Questions in one HTTP request."""
LARGEST_BODY = 1 << 20
"""Bytes in one HTTP request."""
MOST_WAITING = 1024
"""Questions queued in the service before it answers 503."""
MOST_REQUESTS = 256
"""Requests under way in the service before it answers 503."""
