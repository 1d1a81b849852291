"""How much of other people's text is read. Past these it is refused or cut, so no input can exhaust the memory."""

MOST_ID, MOST_TITLE, MOST_BODY, MOST_PATTERNS = 80, 300, 200_000, 1000  # of a ticket
MOST_FILE = 1_000_000  # bytes of a settings, ticket, prompt or result file
MOST_LINE = 8_000_000  # bytes of one line that an agent or a check prints
MOST_LOG = 50_000_000  # bytes of one attempt's log
