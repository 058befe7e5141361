"""Study templates, gene reference and icons."""
