"""Each module here is one command. It imports the heavy libraries only when it runs."""
