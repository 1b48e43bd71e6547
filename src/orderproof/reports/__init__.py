"""What a search leaves for people: text, timelines, JSON and regression tests."""
