"""One module for each page. A page is a function from a `Visit` to a response, and runs in a thread."""
