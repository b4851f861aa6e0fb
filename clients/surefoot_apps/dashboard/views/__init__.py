"""One module a page: its `view` gathers what its template shows."""
