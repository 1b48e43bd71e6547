"""The reference venue: `routes` reads calls, `dialect` performs them, `wording` replies."""
