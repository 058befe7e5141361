"""The process that does all the work. Nothing here imports Qt."""
