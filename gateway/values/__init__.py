"""Plain values that do no I/O: amounts, requests, orders, states, limits and errors."""
