"""How much the gateway takes from a venue, or from a file, before it gives up."""

MAX_REPLY_BYTES = 8 * 2**20
MAX_PUSH_BYTES = 2**20
MAX_PAGES = 2000  # of one listing
MAX_PAGED_BYTES = 32 * 2**20  # of those pages together
MAX_COMMAND_BYTES = 16 * 2**10
LOG_TAILS_BYTES = (2**16, 2**21, 2**26)  # searched in turn for the last order that was logged
LONGEST_HINT_SECONDS = 3 * 24 * 3600 + 60  # Binance's longest ban, and some rounding
MAX_CLOCK_ERROR_SECONDS = 7 * 24 * 3600  # a date that is further off is not believed
MAX_MESSAGE_LENGTH = 300  # of a venue's own words, as they are kept
MAX_REPLACEMENTS = 100  # of one order by someone else, as followed in one read
MAX_EARLY_PUSHES = 1000  # kept until the account is known; reads find what the rest said
