"""Round logic and aggregation, free of sockets and clocks."""
