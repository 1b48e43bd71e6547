"""Ways to choose runs. Each offers its work as tasks (`task.py`), which a search deals out."""
