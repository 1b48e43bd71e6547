"""What a subject in a child process needs: a way to be loaded, forked, heard and confined."""
