"""`logpipe report`: an overview of the chosen runs, and a view of each."""
