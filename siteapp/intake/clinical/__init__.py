"""Clinical tables: who the patients are, their outcomes, features and timelines."""
