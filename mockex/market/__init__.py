"""The truth about orders, trades and the account. It knows no dialect."""
