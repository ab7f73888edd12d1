"""Reading a stored run: listings, groups, estimates, comparisons and exports. Nothing here calls the API."""
