"""Files as rows and cells, before any meaning is given to them."""
