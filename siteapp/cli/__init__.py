"""cohortium-site. Commands import what they need, so that each starts quickly."""
