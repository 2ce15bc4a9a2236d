"""Array code that several topics share."""
